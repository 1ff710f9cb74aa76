"""A window's networks in the store: safetensors, with a JSON description beside them."""

import safetensors.numpy

from crosscut.store.blocks import read_blocks
from crosscut.store.database import Store
from crosscut.store.tables import Document
from crosscut_engine.fitted import Fitted


def dump_fit(fitted: Fitted) -> tuple[bytes, Document]:
    arrays, description = fitted.to_arrays()
    return safetensors.numpy.save(arrays), description


def read_fit(store: Store, block: str, description: Document) -> Fitted:
    with store.read() as session:
        return Fitted.from_arrays(safetensors.numpy.load(read_blocks(session, [block])[block]), description)
