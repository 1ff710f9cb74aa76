"""A JSON body that holds one long list of flat objects, parsed an object at a time.

Parsed whole, a body takes over a hundred times its size if its values are wrong, and holds the interpreter's lock
throughout. Streaming parsers refuse `NaN`, which Python and pandas write. So the patterns here find where each object
ends, and Pydantic still parses every one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from mmap import mmap
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from crosscut.problems import ProblemError
from crosscut.web.limits import MAX_JSON_VALUES, require_few_values

# No market has this many assets in a month, and no row of a panel is this long.
MAX_ROWS, MAX_ROW_BYTES = 250_000, 2**20
# Any text without a bracket or a brace, except within strings.
_FLAT = rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+'
_OPENING = re.compile(rb"\s*+(\{" + _FLAT + rb")?\[")
_ROW = re.compile(rb"\s*+(\{" + _FLAT + rb"\})\s*+([,\]])")
_CLOSING = re.compile(_FLAT + rb"\}?\s*+")

Text = bytes | mmap


@dataclass(frozen=True)
class Rows:
    """The checked rows. Each pass over them parses them again, so that they are never all in memory."""

    text: Text
    spans: list[tuple[int, int]]
    model: type[BaseModel]
    field: str

    def __len__(self) -> int:
        return len(self.spans)

    def __iter__(self) -> Iterator[Any]:
        return (self.row(number) for number in range(len(self)))

    def row(self, number: int) -> Any:
        start, stop = self.spans[number]
        alone = _as_field(self.field, b"[%b]" % self.text[start:stop])
        return getattr(_validate(self.model, alone, number), self.field)[0]


def parse_rows(text: Text, model: type[BaseModel], field: str) -> BaseModel:
    """The `model`, with `Rows` for its list `field`. A bare list stands for that field. It stops at the first fault."""
    opening = _OPENING.match(text, 0, MAX_ROW_BYTES)
    if not opening or (opening[1] and not re.search(rb'"%b"\s*:\s*$' % field.encode(), opening[1])):
        return _parse_whole(text, model, field, f"The body must be a list of objects, or hold one as `{field}`.")

    rows, end, separator = Rows(text, [], model, field), opening.end(), b","
    while separator == b",":
        if len(rows) == MAX_ROWS:
            raise ProblemError(413, f"The body has over {MAX_ROWS:,} rows. Send one month.")
        if not (found := _ROW.match(text, end, end + MAX_ROW_BYTES)):
            fault = f"'{field}.{len(rows)}' must be an object that holds only text, numbers and nulls."
            return _parse_whole(text, model, field, fault)
        rows.spans.append(found.span(1))
        rows.row(len(rows) - 1)
        end, separator = found.end(), found[2]

    if len(text) - end > MAX_ROW_BYTES or not _CLOSING.fullmatch(text, end):
        return _parse_whole(text, model, field, f"Only fields of text or numbers may follow `{field}`.")
    first_row_alone = text[: rows.spans[0][1]] + b"]" + text[end:]
    return _validate(model, _as_field(field, first_row_alone)).model_copy(update={field: rows})


def _parse_whole(text: Text, model: type[BaseModel], field: str, fault: str) -> BaseModel:
    """For a body of another shape. If it is short, Pydantic can say exactly what is wrong with it, if anything is."""
    if len(text) > MAX_JSON_VALUES:
        raise ProblemError(422, f"{fault} /openapi.json has an example.")
    return _validate(model, _as_field(field, text[:]))


def _as_field(field: str, text: bytes) -> bytes:
    return b'{"%b":%b}' % (field.encode(), text) if text.lstrip().startswith(b"[") else text


def _validate(model: type[BaseModel], text: bytes, first_row: int = 0) -> BaseModel:
    require_few_values(text.count(b","))
    try:
        return model.model_validate_json(text)
    except ValidationError as error:
        raise body_error(error, first_row) from None


def body_error(error: ValidationError, first_row: int = 0) -> RequestValidationError:
    """As FastAPI reports a body's faults. `first_row` is the place of the validated rows in the posted list."""
    causes = []
    for cause in error.errors():
        place = [part + first_row if isinstance(part, int) else part for part in cause["loc"]]
        causes.append(cause | {"loc": ("body", *place)})
    return RequestValidationError(causes)
