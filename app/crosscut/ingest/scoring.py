"""One raw cross-section, read as the panel's own months are."""

from crosscut.ingest.append import following
from crosscut.ingest.headers import Headers
from crosscut.ingest.months import MonthData
from crosscut.ingest.panel import Delivery, require_rows
from crosscut.ingest.reading import Reading
from crosscut.ingest.schemas import Shape
from crosscut.problems import ProblemError
from crosscut_engine.months import format_month
from crosscut_engine.names import quote


def read_cross_section(delivery: Delivery, shape: Shape, used: list[str], needed: list[str], month: int) -> MonthData:
    """With only the characteristics that are `used`. `needed` has the market roles that the model reads.

    `month` stands in for rows that have no date.
    """
    unused = [name for name in shape.characteristics if name not in used]
    shape = shape.model_copy(update={"characteristics": used, "ignored": shape.ignored + unused})
    # Rows that were posted as JSON do not have the encoding of the panel's files.
    own_fields = {"characteristics": None, "unit": "none", "encoding": delivery.fields.encoding}
    fields = following(shape, delivery.fields).model_copy(update=own_fields)
    headers = Headers(delivery.file, delivery.returns, fields, shape, keys=("asset",))
    headers.require_named(delivery.fields)
    headers.require_named(fields, only=["where"])
    headers.require_shape(optional={"label", "market_cap", *shape.singles} - set(needed))
    for file in headers.files:
        file.drop("return")
    assert fields.timing is not None
    reading = Reading(*headers.read(month + (fields.timing == "lagged")), fields.timing, lambda _: 0.0)
    require_rows(reading)
    if len(reading.months) > 1:
        first, last = (quote(format_month(reading.months[end])) for end in (0, -1))
        raise ProblemError(422, f"The rows run from {first} to {last}. Score one month at a time.")
    return reading.month(reading.months[0])
