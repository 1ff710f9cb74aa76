"""What an upload's headers must have, checked before any row is read."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import TypeVar

from crosscut.ingest.columns import Layout, check_names, header_score, lay_out, named_columns, require_role
from crosscut.ingest.forms.containers import Upload
from crosscut.ingest.forms.opening import open_source
from crosscut.ingest.names import EXCESS_RETURNS, KEYS, NEXT_RETURNS, is_one_of
from crosscut.ingest.schemas import Shape, Timing, UploadFields
from crosscut.ingest.source import HEADER, Source, bad_column
from crosscut.ingest.table import Table
from crosscut.ingest.vendors import MONTH_END
from crosscut.ingest.wide import refuse_wide
from crosscut.problems import ProblemError
from crosscut_engine.names import listing, quote

T = TypeVar("T")
SAME_ROLE = {"price": "market_cap", "shares": "market_cap"}


@dataclass
class File:
    source: Source
    layout: Layout

    def name(self, role: str) -> str:
        return self.source.header[self.layout.singles[role]]

    def drop(self, *roles: str) -> None:
        self.layout = replace(self.layout, singles={r: at for r, at in self.layout.singles.items() if r not in roles})

    def lag_conditions(self) -> None:
        """A lagged row's price is from the end of its return's month. The one known in time is in the row before."""
        conditions = [
            (at, replace(condition, month_before=bool(MONTH_END.fullmatch(condition.column.casefold()))))
            for at, condition in self.layout.conditions
        ]
        self.layout = replace(self.layout, conditions=conditions)


class Headers:
    """Of the main file, and of any file of returns. `shape` is that of the panel, unless this is its first upload."""

    def __init__(
        self,
        file: Upload,
        returns: Upload | None,
        fields: UploadFields,
        shape: Shape | None = None,
        keys: tuple[str, ...] = KEYS,
    ) -> None:
        self.fields, self.shape, self._tick = fields, shape, file.tick
        self.main = self._open(file.opened_with(fields), keys)
        second = returns and replace(returns, encoding=fields.encoding)
        self.second = _of_returns_file(lambda: self._open(second, KEYS)) if second else None
        if fields.timing == "lagged":
            self.main.lag_conditions()
        if self.second:
            self.second.layout = replace(self.second.layout, others={})
            self.main.drop("return", "delisting_return", "delisting_code")
        self.earner, self.files = self.second or self.main, [self.main, *filter(None, [self.second])]

    def read(self, undated: int = 0) -> tuple[Table, Table | None]:
        def table(file: File) -> Table:
            return Table(file.source, file.layout, self.fields.unit, self._tick, undated)

        second = self.second
        return table(self.main), _of_returns_file(lambda: table(second)) if second else None

    def has_characteristics(self) -> bool:
        """Whether the main file has any column that is, or could be, one. A market cap that is both does not count."""
        layout = self.main.layout
        return any(role != "label" and at not in layout.singles.values() for at, role in layout.others.items())

    def require_named(self, fields: UploadFields, only: Collection[str] | None = None) -> None:
        header = [name for file in self.files for name in file.source.header]
        for field, column in named_columns(header, fields):
            if (only is None or field in only) and column.casefold() not in map(str.casefold, header):
                raise bad_column(
                    column,
                    f"is named by the `{field}` field, but is not in the file. The header has {listing(header)}.",
                )

    def require_returns(self) -> None:
        remedy = "" if self.second else ", or send a second file as `returns`"
        require_role(self.earner.source.header, self.earner.layout, "return", remedy)
        if self.fields.risk_free and is_one_of(name := self.earner.name("return"), EXCESS_RETURNS):
            raise bad_column(name, "holds excess returns already. Remove `risk_free`.")

    def timing(self) -> Timing:
        name = self.earner.name("return")
        if self.fields.timing or is_one_of(name, NEXT_RETURNS):
            return self.fields.timing or "next"
        usual = self.main.layout.vendor.usual_timing
        raise bad_column(
            name,
            "does not say which month its returns are of. Set `timing`: `next` if they follow the row's date, `same` "
            "if they and the characteristics are the row's own month's, or `lagged` if the characteristics are lagged."
            + (f" Files with this header are usually `{usual}`." if usual else ""),
        )

    def require_shape(self, optional: Collection[str]) -> None:
        """The panel's columns and no others. `optional` has the roles that may be absent, and may have `label`."""
        assert self.shape is not None
        shape, header = self.shape, self.main.source.header
        here = {header[at].casefold(): header[at] for at in self.main.layout.others}
        roles = {SAME_ROLE.get(role, role): file.name(role) for file in self.files for role in file.layout.singles}
        had = {SAME_ROLE.get(role, role): name for role, name in shape.singles.items()}
        needed = shape.characteristics + ([] if "label" in optional else shape.labels)
        missing = [name for name in needed if name.casefold() not in here]
        missing += [name for role, name in had.items() if role not in (*roles, *optional)]
        known = {name.casefold() for name in shape.characteristics + shape.labels}
        new = [name for folded, name in here.items() if folded not in known]
        new += [name for role, name in roles.items() if role not in (*had, *KEYS, "return", "delisting_flag")]
        causes = [f"The file lacks the panel's {_columns(missing)}."] * bool(missing)
        causes += [f"The panel does not have the file's {_columns(new)}."] * bool(new)
        if causes:
            remedy = "Send the panel's columns, blank if need be, and list any others in `ignore`."
            raise ProblemError(422, f"{' '.join(causes)} {remedy}", column=(missing + new)[0])

    def _open(self, upload: Upload, keys: tuple[str, ...]) -> File:
        source = open_source(upload, lambda cells: header_score(cells, self.fields, keys))
        if header_score(source.header, self.fields, keys) < HEADER:
            refuse_wide(source)
        check_names(source.header)
        layout = lay_out(source.header, self.fields, self.shape)
        for role in keys:
            require_role(source.header, layout, role)
        return File(source, layout)


def _columns(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return f"column {quote(names[0])}" if len(names) == 1 else f"columns {listing(names)}"


def _of_returns_file(work: Callable[[], T]) -> T:
    try:
        return work()
    except ProblemError as error:
        error.problem.detail = f"In the `returns` file: {error.problem.detail}"
        raise
