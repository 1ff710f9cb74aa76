"""Warnings about a file that can be read, and may not mean what it says."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from crosscut.ingest.keys import Keys
from crosscut.ingest.spelling import twins
from crosscut_engine.arrays import Floats
from crosscut_engine.names import quote

# No asset has the very same return beyond these, this many times.
USUAL_RETURNS, REPEATS = (-0.6, 5), 3
FORMATTED = re.compile(r"\d+(\.0+)?|\d{1,3}([,.'\s]\d{3})+")


def repeated_extremes(keys: Keys, returns: Floats) -> list[str]:
    rows = keys.order[((returns < USUAL_RETURNS[0]) | (returns > USUAL_RETURNS[1]))[keys.order]]
    pairs, counts = np.unique(np.column_stack([keys.assets[rows], returns[rows]]), axis=0, return_counts=True)
    if counts.max(initial=0) < REPEATS:
        return []
    asset, value = pairs[counts.argmax()]
    return [
        f"Asset {quote(keys.ids[int(asset)].decode())} has a return of exactly {value:.2%} in {counts.max()} months. "
        "If that is a code for a missing return, leave those cells empty."
    ]


def respelt_ids(keys: Keys) -> list[str]:
    """Ids that a spreadsheet seems to have changed. Two spellings that share a month are two assets."""
    ids = list(map(bytes.decode, keys.ids.tolist()))
    for group in twins(ids)[:1]:
        theirs = np.isin(keys.assets[keys.order], keys.ids.searchsorted([text.encode() for text in group]))
        if all(theirs[span].sum() < 2 for span in keys.spans.values()):
            return [
                f"The ids {quote(group[0])} and {quote(group[1])} are two assets, and no month has both. If they are "
                "one, spell it one way, or its returns and holdings will not follow it."
            ]
    if ids and all(map(FORMATTED.fullmatch, ids)) and (shown := [text for text in ids if not text.isdigit()]):
        return [
            f"Ids such as {quote(shown[0])} have been formatted as numbers. They are text, and are served as typed."
        ]
    return []


def respelt_labels(labels: Mapping[str, pl.Series], stored: Mapping[str, Iterable[str | None]]) -> list[str]:
    warnings = []
    for name, cells in labels.items():
        for group in twins(filter(None, [*cells.unique(), *stored.get(name, ())]))[:1]:
            warnings.append(
                f"In {quote(name)}, {quote(group[0])} and {quote(group[1])} are two groups. If they are one, spell it "
                "one way."
            )
    return warnings
