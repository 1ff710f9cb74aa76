from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from crosscut.catalogue.deleting import delete_owner
from crosscut.catalogue.listing import owner_fields, owners, version_fields, versions
from crosscut.catalogue.schemas import ListedModel
from crosscut.jobs.idempotency import SubmitterDep
from crosscut.jobs.schemas import JobReply
from crosscut.models.export import export_version
from crosscut.models.month import groupings
from crosscut.models.outputs import stored_outputs
from crosscut.models.schemas import ListedModelVersion, ModelReply, ModelRequest, Pin, RefitQuery, WindowReply
from crosscut.models.served import find_served
from crosscut.models.submit import submit_model, submit_refit
from crosscut.store.database import AnyRow
from crosscut.store.resources import MODELS
from crosscut.store.tables import Document, Model, ModelVersion, Panel, PanelVersion
from crosscut.web.dependencies import NO_BODY, NO_QUERY, ActDep, NameInPath, ServiceDep, VersionQuery
from crosscut.web.lists import ListQuery, NumberedQuery, Page, page
from crosscut.web.tables import warning_header
from crosscut_engine.specs import PolicySpec, PremiaSpec
from crosscut_engine.specs.stored import read_spec

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
def list_models(request: Request, service: ServiceDep, query: Annotated[ListQuery, Query()]) -> Page[ListedModel]:
    def describe(row: AnyRow) -> ListedModel:
        return ListedModel(**owner_fields(MODELS, row), kind=row[0].spec["kind"], panel=row[2], pinned=row[0].pinned)

    with service.store.read() as session:
        rows = owners(MODELS).join(Panel, Panel.id == Model.panel_id).add_columns(Panel.name)
        return page(request, session, query, rows, Model.name, describe)


@router.post("", status_code=202, dependencies=[NO_QUERY])
def create_model(submitter: SubmitterDep, request: ModelRequest) -> JobReply:
    """Fit a model on the panel's newest version."""
    return submit_model(submitter, request)


@router.post("/{name}/refits", status_code=202, dependencies=[NO_BODY])
def refit_model(submitter: SubmitterDep, name: NameInPath, query: Annotated[RefitQuery, Query()]) -> JobReply:
    """A new version, on the panel's newest. Only windows that are new, or whose data changed, are trained."""
    return submit_refit(submitter, name, query.retrain)


@router.get("/{name}")
def read_model(service: ServiceDep, name: NameInPath, query: Annotated[VersionQuery, Query()]) -> ModelReply:
    with service.store.read() as session:
        served = find_served(session, name, query.version, PremiaSpec, PolicySpec)
        windows = [WindowReply(**window.details) for window in stored_outputs(session, served.version, "window")]
    names = {"characteristics": served.characteristics, "groupings": groupings(served.panel_version.labels)}
    described = served.meta(**names, spec=served.spec) | _record(served.version)
    return ModelReply(name=name, windows=windows, pinned=served.pinned, **described)


@router.get("/{name}/versions")
def list_model_versions(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[NumberedQuery, Query()]
) -> Page[ListedModelVersion]:
    def describe(row: AnyRow) -> ListedModelVersion:
        version, _, panel_version = row[:3]
        flags = {"served": version.number == (model.pinned or newest), "pinned": version.number == model.pinned}
        return ListedModelVersion(
            **version_fields(row), **_record(version), **flags, panel_version=panel_version, spec=spec
        )

    with service.store.read() as session:
        model = MODELS.find(session, name)
        spec = read_spec(model.spec, model.spec_format)
        _, newest = session.execute(owners(MODELS).where(Model.id == model.id)).one()
        rows = versions(MODELS, model.id).join(PanelVersion, PanelVersion.id == ModelVersion.panel_version_id)
        return page(request, session, query, rows.add_columns(PanelVersion.number), ModelVersion.number, describe)


@router.put("/{name}/pin", dependencies=[NO_QUERY])
def pin_version(service: ServiceDep, act: ActDep, name: NameInPath, pin: Pin) -> Pin:
    """Serve this version, whatever is fitted later."""
    with service.store.write() as session:
        model = MODELS.find(session, name, lock=True)
        model.pinned = MODELS.version(session, name, pin.version).number
        act.record(session, MODELS.path(name), version=pin.version)
    return pin


@router.delete("/{name}/pin", status_code=204, dependencies=[NO_QUERY])
def unpin_version(service: ServiceDep, act: ActDep, name: NameInPath) -> None:
    """Serve the newest finished version again."""
    with service.store.write() as session:
        MODELS.find(session, name, lock=True).pinned = None
        act.record(session, MODELS.path(name))


@router.get("/{name}/export", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def export_model(service: ServiceDep, name: NameInPath, query: Annotated[VersionQuery, Query()]) -> Response:
    """A zip archive of `model.safetensors` and `model.json`, which `crosscut_engine.model.Model` loads."""
    with service.store.read() as session:
        served = find_served(session, name, query.version, PremiaSpec, PolicySpec)
        archive = export_version(session, served)
    disposition = f'attachment; filename="{name}-{served.version.number}.zip"'
    headers = {"Content-Disposition": disposition} | warning_header(served.staleness)
    return Response(archive, media_type="application/zip", headers=headers)


@router.delete("/{name}", status_code=204, dependencies=[NO_QUERY])
def delete_model(service: ServiceDep, act: ActDep, name: NameInPath) -> None:
    """With all its versions, analyses and jobs. It is refused while one of those jobs is queued or running."""
    delete_owner(service.store, act, MODELS, name)


def _record(version: ModelVersion) -> Document:
    counts = {"trained_windows": version.trained_windows, "reused_windows": version.reused_windows}
    return counts | (version.environment or {"device": None, "libraries": {}})
