"""Progress bars, on standard error."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from tqdm import tqdm

# Work that ends sooner shows no bar.
DELAY_SECONDS = 0.5


def watched() -> bool:
    """On a terminal or in a notebook, and not under a scheduler."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def job_bar(job: dict[str, Any], shown: bool) -> "tqdm[Any]":
    label = f"{job['kind']} {job['subject'].rpartition('/')[2]}"
    layout = "{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}{postfix}]"
    done, total = job["progress"]["done"], job["progress"]["total"]
    return tqdm(
        desc=label, initial=done, total=total, bar_format=layout, miniters=0, delay=DELAY_SECONDS, disable=not shown
    )


def bytes_bar(label: str, total: int | None, shown: bool) -> "tqdm[Any]":
    return tqdm(desc=label, total=total, unit="B", unit_scale=True, leave=False, delay=DELAY_SECONDS, disable=not shown)


def counted(pieces: Iterable[bytes]) -> Iterator[bytes]:
    with bytes_bar("reading", None, True) as bar:
        for piece in pieces:
            bar.update(len(piece))
            yield piece
