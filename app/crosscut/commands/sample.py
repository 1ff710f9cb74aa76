"""A simulated panel, for the demo and the tutorial."""

from pathlib import Path

import polars as pl

from crosscut_engine.months import format_month
from crosscut_engine.simulation import CHARACTERISTICS, simulate

# At this size the draw is typical: every mean slope is within 1.2 standard errors of what the tutorial says it pays.
MONTHS, ASSETS = 85, 200


def simulated_months(months: int, assets: int) -> list[pl.DataFrame]:
    return [
        pl.DataFrame(
            {
                "date": format_month(month.month),
                "asset": month.ids,
                "ret_next": month.returns,
                "mktcap": month.market_cap,
            }
        ).hstack(pl.from_numpy(month.characteristics, CHARACTERISTICS))
        for month in simulate(months, assets)
    ]


def delivered(months: list[pl.DataFrame]) -> pl.DataFrame:
    """The newest month is live: its returns have not happened yet."""
    return pl.concat([*months[:-1], months[-1].with_columns(ret_next=pl.lit(None, pl.Float64))])


def write_samples() -> None:
    months = simulated_months(MONTHS + 1, ASSETS)
    for name, rows in (("sample.csv", months[:-1]), ("sample-next.csv", months[-2:])):
        with Path(name).open("xb") as file:
            delivered(rows).write_csv(file, float_precision=5)
        print(f"Wrote {name}: {ASSETS} assets, from {rows[0]['date'][0]} to {rows[-1]['date'][0]}.")
