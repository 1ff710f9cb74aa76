from fastapi import APIRouter

from crosscut.problems import ProblemError
from crosscut.store.schema import is_current
from crosscut.web.dependencies import ServiceDep

router = APIRouter(prefix="/health", tags=["health"])


@router.get("/live")
async def live() -> dict[str, str]:
    return {"status": "live"}


@router.get("/ready")
def ready(service: ServiceDep) -> dict[str, str]:
    """The database answers, and has this release's schema."""
    if not is_current(service.store):
        raise ProblemError(503, "The database's schema is not this release's. Run `crosscut migrate`.")
    return {"status": "ready"}
