"""Model specs. They are also the API's request bodies."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from crosscut_engine.specs.common import MAX_MONTHS, Strict, Transform
from crosscut_engine.specs.policy import Benchmark, Crra, LossAversion, MeanVariance, PolicySpec, Utility
from crosscut_engine.specs.premia import Penalty, PremiaSpec, Search, Universe

__all__ = [
    "MAX_MONTHS", "SPECS", "Benchmark", "Crra", "LossAversion", "MeanVariance", "Penalty", "PolicySpec", "PremiaSpec",
    "Search", "Spec", "Strict", "Transform", "Universe", "Utility",
]  # fmt: skip

Spec = Annotated[PremiaSpec | PolicySpec, Field(discriminator="kind")]
SPECS: TypeAdapter[Spec] = TypeAdapter(Spec)
