"""One unit of a stored analysis."""

from importlib import import_module

from crosscut.analyses.schemas import REQUESTS, Piece
from crosscut.analyses.store import write_tables
from crosscut.jobs.leases import Commit, Lease
from crosscut.service import Service
from crosscut_worker.analyses.context import Context


def run(service: Service, lease: Lease) -> Commit:
    request, piece = REQUESTS.validate_python(lease.payload["request"]), Piece.model_validate(lease.payload)
    # Each kind is the function `analyse` in the module of its name. Only some of those load PyTorch.
    analyse = import_module(f"crosscut_worker.analyses.{request.kind}").analyse
    tables = analyse(Context(service, lease, piece), request)
    return write_tables(service.store, lease.job_id, piece.number, dict(zip(request.tables, tables, strict=True)))
