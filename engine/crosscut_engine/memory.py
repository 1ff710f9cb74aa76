"""The earlier months that a model remembers, for a spec that reads each asset's history."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crosscut_engine.arrays import CrossSection, Floats
from crosscut_engine.errors import InputError
from crosscut_engine.history import history_scores, past_months
from crosscut_engine.months import format_month
from crosscut_engine.names import listing
from crosscut_engine.specs import Transform

# With fewer than this share of its ids in the months before, a cross-section spells them another way.
KNOWN_SHARE = 0.5
WITHOUT_HISTORY = 'A model fitted with `"history": false` needs none of this.'


@dataclass(frozen=True)
class Memory:
    panel_months: Sequence[int] = ()  # all that the model's panel has, oldest first
    months: Mapping[int, tuple[NDArray[Any], Floats]] = field(default_factory=dict)  # sorted ids, and their scores

    def remembering(self, sections: Iterable[CrossSection]) -> Self:
        """A memory that has these months too. Their ids are sorted."""
        more = {section.month: (section.ids, section.scores) for section in sections if section.ids is not None}
        return replace(self, months={**self.months, **more})

    def with_history(self, section: CrossSection, transform: Transform) -> CrossSection:
        """The section with its histories, from the months before it. Its ids are sorted."""
        assert section.ids is not None
        past = {
            section.month - month: self.months[month] for month in past_months(section.month) if month in self.months
        }
        return replace(section, history=history_scores(section.ids, section.scores, past, transform))

    def require_past(self, month: int, ids: NDArray[Any]) -> None:
        """Refuse a month whose histories would not be the ones that the service works out."""
        if lacking := [each for each in self._expected(month) if each not in self.months]:
            months = listing([format_month(each) for each in lacking])
            raise InputError(
                f"The model reads each asset's last year, and does not have {months}. Give it those months: "
                f"append them and refit, or in Python call `with_past`. {WITHOUT_HISTORY}"
            )
        known = [self.months[each][0] for each in (*past_months(month), month) if each in self.months]
        if known and (found := int(np.isin(ids, np.concatenate(known)).sum())) < KNOWN_SHARE * len(ids):
            raise InputError(
                f"The model reads each asset's last year, and only {found} of these {len(ids)} ids are in it. "
                "Write each id as the panel does."
            )

    def _expected(self, month: int) -> list[int]:
        """The panel's months in the year before this one. Past the panel's end, it goes on at its latest pace."""
        pace = int(np.diff(self.panel_months[-2:]).max(initial=1))
        every = [*self.panel_months, *range(self.panel_months[-1] + pace, month, pace)]
        return [each for each in every if each in past_months(month)]

    def recognise(self, month: int, scores: Floats) -> NDArray[Any]:
        """The ids of a remembered month's rows, given in any order."""
        if month in self.months and self.months[month][1].shape == scores.shape:
            ids, remembered = self.months[month]
            places = {row.tobytes(): place for place, row in enumerate(remembered)}
            found = [places.get(row.tobytes(), -1) for row in scores]
            if sorted(found) == list(range(len(ids))):
                return ids[found]
        raise InputError(f"The model reads each asset's last year. Give the rows' ids as `assets`. {WITHOUT_HISTORY}")
