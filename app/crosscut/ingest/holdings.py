"""A file of holdings, with a row for each asset."""

from crosscut.ingest.columns import Layout, check_names
from crosscut.ingest.forms.containers import Upload
from crosscut.ingest.forms.opening import open_source
from crosscut.ingest.names import find, names_for
from crosscut.ingest.rows import read_rows
from crosscut.problems import ProblemError
from crosscut_engine.names import listing


def read_holdings(upload: Upload) -> list[tuple[str, float]]:
    """Each asset and its weight. Other columns are passed over."""
    source = open_source(upload, lambda cells: len(_columns(cells)) / 2)
    check_names(source.header)
    if len(columns := _columns(source.header)) < 2:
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


def _columns(header: list[str]) -> dict[str, int]:
    found = {"asset": find(header, names_for("asset")), "return": find(header, ["weight", "weights"])}
    return {role: positions[0] for role, positions in found.items() if positions}
