"""A panel's first upload."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from crosscut.ingest.forms.containers import Upload
from crosscut.ingest.headers import Headers
from crosscut.ingest.leaks import Leaks
from crosscut.ingest.months import Ids, MonthData
from crosscut.ingest.names import NEXT_RETURNS, is_one_of
from crosscut.ingest.reading import Reading
from crosscut.ingest.report import Tally
from crosscut.ingest.schemas import Shape, UploadFields
from crosscut.ingest.screens import check_labels, check_screens
from crosscut.ingest.spelling import replaced
from crosscut.ingest.units import Scales
from crosscut.problems import ProblemError
from crosscut_engine.arrays import places
from crosscut_engine.closing import Closing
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
        require_one_spelling(reading.second.keys.ids, reading.main.keys.ids, "the `returns` file", "`file`")
    main, tally = reading.main, Tally(reading, fields, delivery.risk_free.source)
    if fields.unit != "none":
        tally.warnings += check_screens(reading)
        check_labels(reading)
    for table, _ in reading.tables:
        if "nyse" in table.singles and not (table.market["nyse"] == 1).any():
            tally.warnings.append(f"Column {quote(table.singles['nyse'])} marks no stock as NYSE. Check its values.")
    if timing != "next" and is_one_of(name := headers.earner.name("return"), NEXT_RETURNS):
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
        local_midnights=any(table.local_midnights for table, _ in reading.tables),
    )
    return Ingest(shape, _checked_months(reading, tally, fields.unit != "none"), tally)


def _checked_months(reading: Reading, tally: Tally, has_returns: bool) -> Iterator[MonthData]:
    """The checks that need every month end it, which is before the version can be published."""
    names = list(reading.main.characteristics)
    leaks, scales = Leaks(reading, names, appending=False), Scales(names)
    closing = Closing(*(reading.month(month).returns for month in reading.months[1:2]))
    for month in map(reading.month, reading.months):
        month = month if closing.closes(month.returns) else tally.leave_open(month)
        tally.count(month)
        scales.see(month)
        if has_returns:
            leaks.see(month)
        yield month
    tally.warnings += leaks.judge() + scales.warnings()
    tally.finish({})
    if skipped := sorted(set(range(reading.months[0], reading.months[-1])) - set(reading.months)):
        tally.warnings.append(f"The panel skips {len(skipped)} months, the first being {format_month(skipped[0])}.")


def require_rows(reading: Reading) -> None:
    if reading.months:
        return
    if any(section.delisted for section in reading.sections.values()):
        raise ProblemError(422, "Every row is a delisting. Leave the delisting return blank while a stock is listed.")
    for column in (condition.column for condition in reading.main.conditions if condition.month_before):
        raise ProblemError(
            422,
            f"No row meets `where`. Under `lagged`, a row's {quote(column)} is from the end of its return's month, so "
            "`where` reads it from the asset's row of the month before. Send that month's rows as well.",
        )
    raise ProblemError(422, "No row meets `where`. Check its values against the file's: text must match in case too.")


def require_one_spelling(new: Ids, old: Ids, new_place: str, old_place: str) -> None:
    """Ids are text, so one that has lost its zeros would lose its returns too."""
    if pair := replaced(*(map(bytes.decode, ids.tolist()) for ids in (new, old))):
        raise ProblemError(
            422,
            f"Asset {quote(pair[1])} of {old_place} is spelt {quote(pair[0])} in {new_place}. Write each id in one "
            "way, and keep ids as text in a spreadsheet.",
        )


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
