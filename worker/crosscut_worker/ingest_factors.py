"""Turn an uploaded file into a version of some factors."""

from dataclasses import replace

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from crosscut.factors.schemas import FactorFields, FactorWork
from crosscut.ingest.factor_append import append_factors, first_restated_rate
from crosscut.ingest.factors import CheckedFactors, read_factors
from crosscut.ingest.forms.containers import Upload
from crosscut.jobs.leases import Commit, Lease
from crosscut.service import Service
from crosscut.store.blocks import BlockWriter, read_arrays
from crosscut.store.clock import Now
from crosscut.store.resources import FACTORS
from crosscut.store.tables import FactorVersion, Panel
from crosscut_engine.months import format_month
from crosscut_engine.names import listing
from crosscut_worker.files import uploaded_files


def run(service: Service, lease: Lease) -> Commit:
    work = FactorWork.model_validate(lease.payload)
    with uploaded_files(service.settings, lease, ["file"]) as files:
        factors = (
            _appended(service, work, work.append_to, files["file"])
            if work.append_to
            else read_factors(files["file"], work)
        )
    with BlockWriter(service.store) as blocks:
        block = blocks.add_array(factors.values)

    def commit(session: Session) -> None:
        months = {"first_month": factors.first_month, "last_month": factors.last_month}
        publish = update(FactorVersion).filter_by(job_id=lease.job_id)
        session.execute(
            publish.values(published_at=Now(), block=block, columns=factors.columns, unit=factors.unit, **months)
        )
        lease.add_result(session, warnings=factors.warnings)

    return commit


def _appended(service: Service, work: FactorWork, name: str, file: Upload) -> CheckedFactors:
    with service.store.read() as session:
        first, version = FACTORS.find(session, name).fields, FACTORS.version(session, name)
        assert version.block is not None
        (values,) = read_arrays(session, [version.block])
        stored = CheckedFactors(version.first_month, version.columns, values, version.unit)
    # The first upload's fields hold, but the unit is the latest version's.
    given = work.model_dump(include=set(FactorFields.model_fields), exclude_none=True)
    new = read_factors(file, FactorFields.model_validate(first | {"unit": None} | given), stored)
    appended = append_factors(stored, new, work.restate, work.allow_gap, unit_stated=bool(work.unit))
    if (month := first_restated_rate(stored, appended)) is None or not (panels := _subtracting(service, name)):
        return appended
    warning = (
        f"The risk-free rate has changed from {format_month(month)}, and the stored returns of {listing(panels)} keep "
        "the old one. Send their returns again with `restate`."
    )
    return replace(appended, warnings=[*appended.warnings, warning])


def _subtracting(service: Service, name: str) -> list[str]:
    """The panels whose `risk_free` these factors are. A panel of betas would also use another panel."""
    with service.store.read() as session:
        panels = session.execute(select(Panel.name, Panel.uses).order_by(Panel.name))
        return [panel for panel, uses in panels if uses == [FACTORS.path(name)]]
