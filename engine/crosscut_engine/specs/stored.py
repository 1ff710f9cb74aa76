"""Specs as they are stored and exported. They were checked when they were submitted, and are never checked again."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from crosscut_engine.specs.policy import Crra, LossAversion, MeanVariance, PolicySpec
from crosscut_engine.specs.premia import Penalty, PremiaSpec, Search, Universe

# Raise it when a spec gains a field, and say below what that field was for the models that were stored without it.
SPEC_FORMAT = 2
ADDED_FIELDS: dict[int, dict[str, dict[str, Any]]] = {2: {"premia": {"history": False}, "policy": {"hard_cap": True}}}

UTILITIES: dict[str, type[BaseModel]] = {"mean_variance": MeanVariance, "crra": Crra, "loss_aversion": LossAversion}

T = TypeVar("T", bound=BaseModel)


def read_spec(document: Mapping[str, Any], spec_format: int) -> PremiaSpec | PolicySpec:
    """The spec that `document` meant when it was written. Neither today's defaults nor today's limits apply."""
    fields = dict(document)
    for added_in, by_kind in ADDED_FIELDS.items():
        if added_in > spec_format:
            fields |= by_kind[fields["kind"]]
    if fields["kind"] == "policy":
        fields["utility"] = _unchecked(UTILITIES[fields["utility"]["name"]], fields["utility"])
        return _unchecked(PolicySpec, fields)
    fields["search"] = _unchecked(Search, fields["search"])
    fields["universe"] = _unchecked(Universe, fields["universe"])
    fields["penalty"] = _unchecked(Penalty, fields["penalty"])
    return _unchecked(PremiaSpec, fields)


def _unchecked(model: type[T], fields: Mapping[str, Any]) -> T:
    """Every field must be there: one that is left out would take today's default."""
    return model.model_construct(**{name: fields[name] for name in model.model_fields})
