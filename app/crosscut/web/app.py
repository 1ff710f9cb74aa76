from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Security
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer

from crosscut.access import routes as access
from crosscut.access.middleware import RequireKey
from crosscut.analyses import routes as analyses
from crosscut.dashboard.routes import add_dashboard
from crosscut.factors import routes as factors
from crosscut.jobs import routes as jobs
from crosscut.jobs.reconcile import reconciling
from crosscut.models import routes as models
from crosscut.operations import health
from crosscut.operations import routes as operations
from crosscut.panels import routes as panels
from crosscut.results import assets, changes, importance, policy, premia, scatter, score, summary, trades
from crosscut.service import Service
from crosscut.web import openapi
from crosscut.web.caching import CacheReplies
from crosscut.web.compression import Compress
from crosscut.web.deletions import NoticeDeletions
from crosscut.web.dependencies import CHECK_QUERY, FORM_LIMITS
from crosscut.web.errors import handle_errors
from crosscut.web.limits import LimitBodies
from crosscut.web.observing import Observe


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with reconciling(service.store, service.broker):
            yield

    app = FastAPI(
        title="Crosscut",
        version=version("crosscut"),
        summary="Risk premia and portfolio policies from monthly panels of stock characteristics.",
        lifespan=lifespan,
        description=openapi.DESCRIPTION,
        generate_unique_id_function=lambda route: route.name,
        # These pages would load scripts from another host. The dashboard has one that does not.
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = service
    # `RequireKey` does the checking. The scheme is here for the OpenAPI document.
    checks = [Security(HTTPBearer(auto_error=False)), CHECK_QUERY]
    v1 = APIRouter(prefix="/v1", dependencies=checks, form_limits=FORM_LIMITS)
    results = premia, summary, assets, importance, scatter, policy, trades, score, changes
    for module in (panels, factors, models, jobs, *results, analyses, access, operations):
        v1.include_router(module.router)
    app.include_router(v1)
    app.include_router(health.router)
    add_dashboard(app)
    openapi.complete(app)
    handle_errors(app)
    # From the innermost.
    app.add_middleware(NoticeDeletions, store=service.store)
    app.add_middleware(Compress)
    app.add_middleware(CacheReplies)
    app.add_middleware(LimitBodies, limits=service.settings)
    app.add_middleware(RequireKey, store=service.store)
    app.add_middleware(Observe)
    if origins := service.settings.cors_origins.replace(",", " ").split():
        app.add_middleware(
            CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"]
        )
    return app
