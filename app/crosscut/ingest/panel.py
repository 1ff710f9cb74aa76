"""A panel's first upload."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from crosscut.ingest.columns import NEXT_RETURNS
from crosscut.ingest.forms.containers import Upload
from crosscut.ingest.headers import Headers
from crosscut.ingest.leaks import check_leaks
from crosscut.ingest.months import MonthData
from crosscut.ingest.reading import Reading
from crosscut.ingest.report import Tally
from crosscut.ingest.schemas import Shape, UploadFields
from crosscut.problems import ProblemError
from crosscut_engine.arrays import places
from crosscut_engine.months import format_month
from crosscut_engine.names import quote


@dataclass(frozen=True)
class RiskFree:
    rate: Callable[[int], float] = lambda _: 0.0  # over the month after the one given
    source: dict[str, int] | None = None


@dataclass(frozen=True)
class Ingest:
    """What an upload would store. `tally` is complete once `months` has been gone through."""

    shape: Shape
    months: Iterator[MonthData]
    tally: Tally


@dataclass(frozen=True)
class Delivery:
    file: Upload
    fields: UploadFields
    returns: Upload | None = None
    risk_free: RiskFree = field(default_factory=RiskFree)


def read_panel(delivery: Delivery) -> Ingest:
    fields = delivery.fields
    headers = Headers(delivery.file, delivery.returns, fields)
    headers.require_named(fields)
    headers.require_returns()
    timing = headers.timing()
    reading = Reading(*headers.read(), timing, delivery.risk_free.rate)
    require_rows(reading)
    if reading.second:
        _require_a_match(reading)
    if fields.unit != "none":
        check_leaks(reading, None, delivery.file.tick)

    main, tally = reading.main, Tally(reading, fields, delivery.risk_free.source)

    def months() -> Iterator[MonthData]:
        for month in map(reading.month, reading.months):
            tally.count(month)
            yield month
        if skipped := sorted(set(range(reading.months[0], reading.months[-1])) - set(reading.months)):
            tally.warnings.append(f"The panel skips {len(skipped)} months, the first being {format_month(skipped[0])}.")

    if timing != "next" and (name := headers.earner.name("return")).casefold() in NEXT_RETURNS:
        tally.warnings.append(f"The name {quote(name)} suggests `next`, and `timing` says `{timing}`, which was used.")
    shape = Shape(
        fields=fields.model_copy(update={"timing": timing, "return_": reading.earner.singles["return"]}),
        singles=reading.earner.singles | main.singles,
        characteristics=list(main.characteristics),
        labels=list(main.labels),
        ignored=[
            name for name, role in (reading.earner.report.columns | main.report.columns).items() if role == "ignored"
        ],
        two_files=bool(reading.second),
    )
    return Ingest(shape, months(), tally)


def require_rows(reading: Reading) -> None:
    if reading.months:
        return
    if any(section.delisted for section in reading.sections.values()):
        raise ProblemError(422, "Every row is a delisting. Leave the delisting return blank while a stock is listed.")
    raise ProblemError(422, "No row meets `where`. Check its values against the file's: text must match in case too.")


def _require_a_match(reading: Reading) -> None:
    assert reading.second is not None
    ours, theirs = reading.main.keys, reading.second.keys
    if not any((places(reading.sections[m].ids, reading.returns(m).ids) >= 0).any() for m in reading.months):
        file, returns = (
            f"{quote(keys.ids[0].decode())} from {format_month(min(keys.spans))}" for keys in (ours, theirs)
        )
        raise ProblemError(
            422, f"No row has a return in the `returns` file. Check ids and dates: it has {returns}, and `file` {file}."
        )
