"""Ids and labels that are one thing, spelt in two ways."""

from collections.abc import Iterable

import polars as pl


def plain(texts: pl.Series) -> pl.Series:
    """Without what a spreadsheet or another vendor changes: zeros, grouping, case, Unicode form, punctuation."""
    texts = texts.cast(pl.String).str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    number = texts.str.extract(r"^(\d+(?:[,.'\s]\d{3})*)(?:[.,]0+)?$").str.replace_all(r"\D", "")
    return number.str.strip_chars_start("0").fill_null(texts.str.replace_all(r"[\s./_-]+", "."))


def respelt(texts: Iterable[str], known: Iterable[str]) -> tuple[str, str] | None:
    """One of `texts` that is not `known`, and its other spelling, which is."""
    known = set(known)
    if not (strangers := sorted(set(texts) - known)):
        return None
    ours, theirs = (_with_plain(side) for side in (strangers, sorted(known)))
    return next(ours.join(theirs, on="plain", maintain_order="left").drop("plain").iter_rows(), None)


def replaced(new: Iterable[str], old: Iterable[str]) -> tuple[str, str] | None:
    """A new id that takes the place of an old one. A file that has both spellings means two assets by them."""
    new, old = set(new), set(old)
    return respelt(new - old, old - new)


def twins(texts: Iterable[str]) -> list[list[str]]:
    """The groups of distinct texts that have one plain spelling."""
    groups = _with_plain(sorted(set(texts))).group_by("plain", maintain_order=True).agg("text")["text"]
    return groups.filter(groups.list.len() > 1).to_list()


def _with_plain(texts: list[str]) -> pl.DataFrame:
    column = pl.Series(texts, dtype=pl.String)
    return pl.DataFrame({"text": column, "plain": plain(column)})
