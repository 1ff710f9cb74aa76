"""A file of holdings, with a row for each asset."""

from crosscut.ingest.columns import USUAL_NAMES, Layout, check_names
from crosscut.ingest.forms.containers import Upload
from crosscut.ingest.forms.opening import open_source
from crosscut.ingest.rows import read_rows
from crosscut.problems import ProblemError
from crosscut_engine.names import listing


def read_holdings(upload: Upload) -> list[tuple[str, float]]:
    """Each asset and its weight. Other columns are passed over."""
    source = open_source(upload, lambda cells: _columns(cells) is not None)
    check_names(source.header)
    if (columns := _columns(source.header)) is None:
        raise ProblemError(
            422, f"Holdings need the columns `asset` and `weight`. The file has {listing(source.header)}."
        )
    # Weights are read as returns are, so that the same spellings pass.
    rows = read_rows(source, Layout(columns), False, lambda: None)
    assets, weights = rows.singles["asset"], rows.singles["return"].fill_nan(None)
    for role, cells in (("asset", assets), ("return", weights)):
        for row in cells.is_null().arg_true():
            raise source.fault(
                columns[role], int(rows.numbers[row]), "the cell is empty. Fill it in, or remove the row."
            )
    return list(zip(assets, weights, strict=True))


def _columns(header: list[str]) -> dict[str, int] | None:
    names = [name.casefold() for name in header]
    asset = next((name for name in USUAL_NAMES["asset"] if name in names), None)
    return {"asset": names.index(asset), "return": names.index("weight")} if asset and "weight" in names else None
