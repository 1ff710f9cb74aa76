"""Say so when a policy's weights are only its benchmark's."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy.orm import Session

from crosscut.models.outputs import stored_outputs
from crosscut.models.served import Served
from crosscut_engine.months import format_month
from crosscut_engine.names import quote
from crosscut_engine.specs import PolicySpec


def benchmark_warnings(session: Session, served: Served[Any], months: Iterable[int]) -> list[str]:
    """One warning if the window that serves any of these months has no tilt, and otherwise none."""
    if not isinstance(served.spec, PolicySpec):
        return []
    windows, months = stored_outputs(session, served.version, "window"), sorted(months)
    forms = {window.month: window.details["fit"]["form"] for window in windows}
    plain = [month for month in months if forms.get(max((at for at in forms if at <= month), default=0)) == "benchmark"]
    if not plain:
        return []
    first, last = format_month(plain[0]), format_month(plain[-1])
    when = first if len(plain) == 1 else f"{len(plain)} of these {len(months)} months, between {first} and {last}"
    whose = f"the weights of {quote(served.name)} are its {served.spec.benchmark}-weighted benchmark's"
    return [f"In {when}, {whose}: no tilt beat it on the validation months."]
