"""A window's networks in the store: safetensors, with a JSON description beside them."""

from collections.abc import Iterator
from contextlib import contextmanager

import safetensors.numpy

from crosscut.jobs.leases import Lease
from crosscut.models.month import ModelMonth
from crosscut.models.plan import Plan
from crosscut.problems import ProblemError
from crosscut.store.blocks import read_blocks
from crosscut.store.database import Store
from crosscut.store.tables import Document
from crosscut_engine.errors import UnfittableError
from crosscut_engine.fitted import Fitted
from crosscut_engine.months import format_month
from crosscut_engine.windows import Window


def dump_fit(fitted: Fitted) -> tuple[bytes, Document]:
    arrays, description = fitted.to_arrays()
    return safetensors.numpy.save(arrays), description


def read_fit(store: Store, block: str, description: Document) -> Fitted:
    with store.read() as session:
        return Fitted.from_arrays(safetensors.numpy.load(read_blocks(session, [block])[block]), description)


@contextmanager
def window_months(lease: Lease, plan: Plan, window: Window) -> Iterator[list[ModelMonth]]:
    """A window's months. A failure to fit them is reported with the window's name."""
    months = [ModelMonth(lease.store, plan, month) for month in lease.each(window.months)]
    try:
        yield months
    except UnfittableError as error:
        name = f"{format_month(window.first)} to {format_month(window.last)}"
        raise ProblemError(422, f"The window of months {name} cannot be fitted. {error}") from None
