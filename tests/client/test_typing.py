"""What users type on the command line, and what they see."""

import json

import polars as pl
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st

from crosscut.commands.calling import document_of
from crosscut.commands.readable import outline, readable

NAMES = st.text("abc_", min_size=1, max_size=3)
LEAVES = st.none() | st.booleans() | st.integers() | st.text() | st.lists(st.text(), max_size=2)


@given(st.dictionaries(NAMES, LEAVES | st.dictionaries(NAMES, LEAVES, min_size=1)))
def test_any_document_can_be_typed_as_fields(document):
    def fields(part, prefix=""):
        for name, value in part.items():
            nested = isinstance(value, dict)
            yield from fields(value, f"{name}.") if nested else [f"{prefix}{name}={json.dumps(value)}"]

    assert document_of(list(fields(document))) == document


def test_a_bare_word_is_text_and_a_repeat_is_refused():
    assert document_of(["estimator=nn-j1", "to=2020-01", "by=NaN"]) == {
        "estimator": "nn-j1",
        "to": "2020-01",
        "by": "NaN",
    }
    for fields in (["a=1", "a=2"], ["a=1", "a.b.c=2"], ["a.b=1", "a=2"], ["a"], ["=1"]):
        with pytest.raises(typer.BadParameter):
            document_of(fields)


@given(st.text(min_size=1), st.floats(allow_nan=False, allow_infinity=False))
def test_no_text_can_command_the_terminal(text, number):
    table = readable(pl.DataFrame({f"_{text}": [text], "n": [number]}), {}, 40, 200)
    assert [line.isprintable() for line in table[:-1].split("\n")] == [True, True]
    assert all(line.isprintable() for line in outline({text: {text: [text]}}))


def test_a_long_table_shows_its_ends_and_says_so():
    weights = pl.DataFrame({"month": "2020-01", "asset": list("abcde"), "weight": [0.1, 0.5, -0.25, 0.3, 0.35], "x": 1})
    assert readable(weights, {"model": "m", "panel": "p", "version": 2, "units": "share"}, 2, 24).splitlines() == [
        "m, version 2. Units: share.",
        "month    asset   weight",
        "2020-01  b       0.5000",
        "...",
        "2020-01  c      -0.2500",
        "This is 2 of 5 rows, and 3 of 4 columns. --format csv has them all.",
    ]
