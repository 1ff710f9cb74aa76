"""The two ways to make a panel: upload one, or estimate betas from another."""

from typing import BinaryIO

from crosscut.factors.store import choose_factors, load_factors
from crosscut.ingest.schemas import UploadFields
from crosscut.jobs.lifecycle import Work
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.submit import submit_new
from crosscut.panels.schemas import Betas, BetasRequest
from crosscut.panels.store import find_panel
from crosscut.problems import ProblemError
from crosscut.service import Service
from crosscut.store.tables import Panel, PanelVersion
from crosscut_engine.months import format_month


def submit_upload(service: Service, name: str, fields: UploadFields, file: BinaryIO) -> JobReply:
    document = fields.model_dump(by_alias=True, exclude_none=True)
    return submit_new(
        service, "upload", Panel(name=name, fields=document), _first, [[Work("ingest", "short", document)]], file
    )


def submit_betas(service: Service, source: str, request: BetasRequest) -> JobReply:
    with service.store.read() as session:
        panel = find_panel(session, source)
        chosen = choose_factors(session, request)
        factors = load_factors(session, chosen)
    # Months before the factors begin simply have no betas. A later gap would shorten every window without a word.
    months = [month for month in panel.closed if month >= factors.first_complete]
    if lacking := factors.lacking(months):
        detail = (
            f"The factors have no returns for {format_month(lacking[0] + 1)}, and the panel has. Upload ones that do."
        )
        raise ProblemError(422, detail)
    if not len(chosen.columns) + 1 < request.min_months <= len(months):
        detail = (
            f"`min_months` must be above {len(chosen.columns) + 1}, the number of coefficients, and at most "
            f"{len(months)}, the months of returns that the panel and the factors share."
        )
        raise ProblemError(422, detail)
    betas = Betas(
        panel=source,
        panel_version=panel.version.number,
        factors=chosen,
        look_ahead=request.window_months is None,
        **request.model_dump(include={"method", "window_months", "min_months", "seed"}),
    )
    return submit_new(
        service, "betas", Panel(name=request.name, fields={}), _first, [[Work("betas", "long", betas.model_dump())]]
    )


def _first(panel_id: int, job_id: str) -> PanelVersion:
    return PanelVersion(panel_id=panel_id, number=1, job_id=job_id)
