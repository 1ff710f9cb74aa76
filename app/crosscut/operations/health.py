from fastapi import APIRouter

from crosscut.store.schema import require_current
from crosscut.web.dependencies import ServiceDep

router = APIRouter(prefix="/health", tags=["health"])


@router.get("/live")
async def live() -> dict[str, str]:
    return {"status": "live"}


@router.get("/ready")
def ready(service: ServiceDep) -> dict[str, str]:
    """The database answers, and has this release's schema."""
    require_current(service.store)
    return {"status": "ready"}
