"""A model version as safetensors and JSON."""

import io
import json
import zipfile
from collections.abc import Sequence
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.models.outputs import StoredOutput, stored_outputs
from crosscut.models.served import Served
from crosscut.store.blocks import read_blocks
from crosscut.store.tables import Document, PanelMonth
from crosscut_engine import EXPORT_FORMAT
from crosscut_engine.months import format_month
from crosscut_engine.specs.stored import SPEC_FORMAT


def bundle(
    session: Session, served: Served[Any], windows: Sequence[StoredOutput]
) -> tuple[dict[str, NDArray[Any]], Document]:
    """What `Model.from_arrays` takes."""
    blocks = read_blocks(session, [window.block for window in windows])
    arrays = {
        f"{window.details['known_at']}/{name}": array
        for window in windows
        for name, array in safetensors.numpy.load(blocks[window.block]).items()
    }
    description = served.meta(format=EXPORT_FORMAT, spec_format=SPEC_FORMAT, characteristics=served.characteristics)
    months = select(PanelMonth.month).filter_by(version_id=served.panel_version.id).order_by(PanelMonth.month)
    description["panel_months"] = [format_month(month) for month in session.scalars(months)]
    description["windows"] = [window.details for window in windows]
    return arrays, description | (served.version.environment or {})


def export_version(session: Session, served: Served[Any]) -> bytes:
    arrays, description = bundle(session, served, stored_outputs(session, served.version, "window"))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("model.safetensors", safetensors.numpy.save(arrays))
        archive.writestr("model.json", json.dumps(description, indent=1))
    return buffer.getvalue()
