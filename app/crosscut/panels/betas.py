"""Queue the estimation of a panel of betas, or of its next version."""

from sqlalchemy.orm import Session

from crosscut.catalogue.freshness import require_newest
from crosscut.factors.schemas import FactorChoice
from crosscut.factors.store import choose_factors, load_factors
from crosscut.jobs.lifecycle import Work, require_idle
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.submit import Order, Submitter
from crosscut.panels.schemas import Betas, BetasRequest
from crosscut.panels.store import find_panel
from crosscut.problems import ProblemError
from crosscut.store.resources import FACTORS, PANELS
from crosscut.store.tables import Panel, PanelVersion
from crosscut_engine.months import format_month

SETTINGS = {"method", "window_months", "min_months", "seed"}


def submit_betas(submitter: Submitter, source: str, request: BetasRequest) -> JobReply:
    with submitter.service.store.read() as session:
        betas = _resolve(session, source, request, request)
    new = Panel(name=request.name, uses=_sources(betas))
    return _submit(submitter, request.name, betas, new)


def submit_betas_refit(submitter: Submitter, name: str) -> JobReply:
    with submitter.service.store.read() as session:
        if not (stored := PANELS.version(session, name).betas):
            raise ProblemError(409, f"Only a panel of betas is refitted. Append with POST {PANELS.path(name)}/months.")
        last = Betas.model_validate(stored)
        choice = FactorChoice(factors=list(last.factors.versions), columns=last.factors.columns)
        betas = _resolve(session, last.panel, choice, last)
    return _submit(submitter, name, betas, None)


def _submit(submitter: Submitter, name: str, betas: Betas, new: Panel | None) -> JobReply:
    def require_current(session: Session) -> None:
        require_newest(session, betas.panel, betas.panel_version)
        require_idle(session, *_sources(betas))
        for factors, used in betas.factors.versions.items():
            if FACTORS.version(session, factors).number > used:
                raise ProblemError(409, f"{FACTORS.path(factors)} has just changed. Try again.")

    order = Order("betas", PANELS, name, [[Work("betas", "long", betas.model_dump())]])
    return submitter.submit_version(order, PanelVersion(), new, require_current)


def _resolve(session: Session, source: str, choice: FactorChoice, settings: BetasRequest | Betas) -> Betas:
    panel, chosen = find_panel(session, source), choose_factors(session, choice)
    # An append that is under way may bring the very months that are missing.
    require_idle(session, PANELS.path(source), *map(FACTORS.path, chosen.versions))
    factors = load_factors(session, chosen)
    # Months before the factors begin simply have no betas. A later gap would shorten every window without a word.
    months = [month for month in panel.closed if month >= factors.first_complete]
    if lacking := factors.lacking(months):
        month = format_month(lacking[0] + 1)
        raise ProblemError(422, f"The factors have no returns for {month}, and the panel has. Append them first.")
    if not len(chosen.columns) + 1 < settings.min_months <= len(months):
        detail = (
            f"`min_months` must be above {len(chosen.columns) + 1}, the number of coefficients, and at most "
            f"{len(months)}, the months of returns that the panel and the factors share."
        )
        raise ProblemError(422, detail)
    return Betas(
        panel=source,
        panel_version=panel.version.number,
        factors=chosen,
        look_ahead=settings.window_months is None,
        **settings.model_dump(include=SETTINGS),
    )


def _sources(betas: Betas) -> list[str]:
    return [PANELS.path(betas.panel), *map(FACTORS.path, betas.factors.versions)]
