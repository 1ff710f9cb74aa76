"""Posted holdings: JSON, or a file."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from fastapi import UploadFile
from pydantic import Field, StringConstraints

from crosscut.ingest.holdings import read_holdings
from crosscut.ingest.schemas import FileFields
from crosscut.ingest.spelling import respelt
from crosscut.limits import Limits
from crosscut.problems import ProblemError
from crosscut.scratch import scratch_folder
from crosscut.web.bodies import JsonOrForm, small_upload
from crosscut.web.queries import MonthText
from crosscut.web.replies import examples
from crosscut_engine.names import quote
from crosscut_engine.specs import Strict

# Holdings that add up to more than the first of these times wealth, or one that is over the second, are not decimals.
MAX_NET, MAX_WEIGHT = 3, 100
# The rows that a report adds to its positions. Each of these words is also some company's ticker.
TOTAL = re.compile(r"(.* )?(sub-?)?totals?([ :].*)?|sum|summe|gesamt|totale|合计|总计|合計", re.IGNORECASE)
CASH = re.compile(r"[$_]?cash([ _&].*)?|(usd|eur|gbp) cash", re.IGNORECASE)
# Half of the last digit of a weight that is shown as 1.23%.
ROUNDING = 0.00005


class Position(Strict):
    asset: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64, pattern=r"^[^\x00]*$")]
    weight: float = Field(description="A share of wealth, as a decimal. Negative for a short.")


class Trading(Strict):
    month: MonthText = Field(None, description="Whose weights to trade to. By default, the newest.")
    cost: float | None = Field(None, ge=0, le=1, description="Per unit traded. By default, as for `net` returns.")


class TradesRequest(Trading):
    holdings: list[Position] = Field(description="At today's prices. What is not listed is cash.")

    model_config = examples({"holdings": [{"asset": "10001", "weight": 0.02}]})


class TradesFile(Trading, FileFields):
    file: UploadFile = Field(description="With the columns `asset` and `weight`, in any form that a panel may have.")


BODY = JsonOrForm(TradesRequest, TradesFile, "holdings")


def posted_holdings(body: TradesRequest | TradesFile, limits: Limits) -> dict[str, float]:
    if isinstance(body, TradesRequest):
        held = [(position.asset, position.weight) for position in body.holdings]
    else:
        with scratch_folder() as folder:
            held = read_holdings(small_upload(Path(folder, "file"), limits, body.file).opened_with(body))
    held = _without_total(held)
    remedy = "Give decimals, such as 0.02 for 2%."
    for asset, count in Counter(asset for asset, _ in held).items():
        if count > 1:
            raise ProblemError(422, f"Asset {quote(asset)} is listed {count} times. Add its holdings up.")
    for asset, weight in held:
        if abs(weight) > MAX_WEIGHT:
            raise ProblemError(422, f"Asset {quote(asset)} has a weight of {weight:g} times wealth. {remedy}")
    if abs(net := sum(weight for _, weight in held)) > MAX_NET:
        raise ProblemError(422, f"The holdings add up to {net:g} times wealth. {remedy}")
    return dict(held)


def require_same_spelling(held: Iterable[str], assets: Iterable[str]) -> None:
    """What the month does not have is sold. Refuse a holding that is missing from it only because of its name."""
    held, known = list(held), set(assets)
    if pair := respelt(held, known):
        cause = f"The month has no asset {quote(pair[0])}, but has {quote(pair[1])}."
        raise ProblemError(422, f"{cause} Write each id as the panel does, or leave out one that has gone.")
    for asset in held:
        if asset not in known and (TOTAL.fullmatch(asset) or CASH.fullmatch(asset)):
            raise ProblemError(422, f"The row {quote(asset)} is not an asset. Remove it: what is not listed is cash.")
    # A lone holding may simply have left the universe.
    if len(held) > 1 and known and known.isdisjoint(held):
        raise ProblemError(
            422,
            f"None of the holdings is among the month's assets, so all would be sold. Compare {quote(held[0])} with "
            f"{quote(min(known))}, and write each id as the panel does. To start from cash, send no holdings.",
        )


def _without_total(held: list[tuple[str, float]]) -> list[tuple[str, float]]:
    """A row that is called a total, and is the sum of two or more others, is no holding."""
    positions = [(asset, weight) for asset, weight in held if not TOTAL.fullmatch(asset)]
    total = sum(weight for _, weight in positions)
    return [
        (asset, weight)
        for asset, weight in held
        if not (TOTAL.fullmatch(asset) and len(positions) > 1 and abs(weight - total) <= ROUNDING * len(held))
    ]
