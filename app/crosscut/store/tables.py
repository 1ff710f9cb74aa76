"""The schema. Months are `crosscut_engine.months` integers, and times are seconds by the database's clock."""

from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, LargeBinary, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from crosscut.store.clock import Now

Document = dict[str, Any]
Id = Annotated[int, mapped_column(primary_key=True)]
Name = Annotated[str, mapped_column(unique=True)]
Created = Annotated[float, mapped_column(default=Now())]
# The foreign key is what protects a block from collection.
BlockHash = Annotated[str, mapped_column(ForeignKey("blocks.hash"), index=True)]


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        bytes: LargeBinary,
        Document: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
    }


class Key(Base):
    __tablename__ = "keys"
    id: Mapped[Id]
    name: Mapped[Name]
    sha256: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    created_at: Mapped[Created]
    expires_at: Mapped[float | None]
    revoked_at: Mapped[float | None]


class AuditEntry(Base):
    __tablename__ = "audit_entries"
    id: Mapped[Id]
    at: Mapped[Created]
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str] = mapped_column(index=True)
    details: Mapped[Document]
    request_id: Mapped[str | None]


class Worker(Base):
    __tablename__ = "workers"
    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    queue: Mapped[str]
    device: Mapped[str]
    started_at: Mapped[Created]
    seen_at: Mapped[Created]


class UnitTime(Base):
    """A bucket of the histogram of finished units. It outlives them, because a counter must never fall."""

    __tablename__ = "unit_times"
    task: Mapped[str] = mapped_column(primary_key=True)
    bound: Mapped[float] = mapped_column(primary_key=True)
    count: Mapped[int] = mapped_column(BigInteger)
    seconds: Mapped[float]


class Block(Base):
    __tablename__ = "blocks"
    hash: Mapped[str] = mapped_column(primary_key=True)
    format: Mapped[int]
    size: Mapped[int] = mapped_column(BigInteger)
    touched_at: Mapped[Created]


class BlockPart(Base):
    __tablename__ = "block_parts"
    hash: Mapped[str] = mapped_column(ForeignKey("blocks.hash", ondelete="CASCADE"), primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class UploadPart(Base):
    """A file on its way from the API to a worker. It is written before its job is, so it has no foreign key."""

    __tablename__ = "upload_parts"
    job_id: Mapped[str] = mapped_column(primary_key=True)
    field: Mapped[str] = mapped_column(primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[Created]
    size: Mapped[int]  # before Zstandard
    data: Mapped[bytes]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (UniqueConstraint("submitted_by", "idempotency_key"),)
    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    subject: Mapped[str] = mapped_column(index=True)  # the path of the panel, factors or model that it works on
    submitted_by: Mapped[str] = mapped_column(default="")  # a key's name
    idempotency_key: Mapped[str | None]
    fingerprint: Mapped[str | None]  # of the request that had that key
    state: Mapped[str] = mapped_column(default="queued")
    result: Mapped[Document | None]
    error: Mapped[Document | None]
    created_at: Mapped[Created]
    served_at: Mapped[float | None] = mapped_column(index=True)  # when a worker last took one of its units
    ended_at: Mapped[float | None]


class JobInput(Base):
    """A panel, model or set of factors that a job reads, other than its subject. Its units find it by name."""

    __tablename__ = "job_inputs"
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True, index=True)
    created_at: Mapped[float]  # of the thing, which tells it from a later one of the same name


class Unit(Base):
    __tablename__ = "units"
    __table_args__ = (Index(None, "state", "queue", "id"),)
    id: Mapped[Id]
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    stage: Mapped[int]
    task: Mapped[str]
    queue: Mapped[str]
    lane: Mapped[str | None] = mapped_column(index=True)  # units that share one run singly, in order
    payload: Mapped[Document]
    state: Mapped[str]
    attempt: Mapped[int] = mapped_column(default=0)
    lost_leases: Mapped[int] = mapped_column(default=0)
    started_at: Mapped[float | None]
    lease_ends_at: Mapped[float | None]


class Owner:
    """A name, and its versions."""

    id: Mapped[Id]
    name: Mapped[Name]
    created_at: Mapped[Created]


class Version:
    """Numbered at submission, and visible once `published_at` is set. From then on it never changes."""

    id: Mapped[Id]
    number: Mapped[int]
    job_id: Mapped[str] = mapped_column(unique=True)  # it outlives the job, and is never used again
    published_at: Mapped[float | None]


class Panel(Owner, Base):
    __tablename__ = "panels"
    uses: Mapped[list[str]]  # the paths of the factors and the panel that its next version would be made from


class PanelVersion(Version, Base):
    __tablename__ = "panel_versions"
    __table_args__ = (UniqueConstraint("panel_id", "number"),)
    panel_id: Mapped[int] = mapped_column(ForeignKey("panels.id", ondelete="CASCADE"))
    characteristics: Mapped[list[str]] = mapped_column(default=list)
    labels: Mapped[list[str]] = mapped_column(default=list)
    assets: Mapped[int] = mapped_column(default=0)
    shape: Mapped[Document | None]
    # One of these two says where it came from. A report can be long, and few requests want it.
    report: Mapped[Document | None] = mapped_column(deferred=True)
    betas: Mapped[Document | None]


class PanelMonth(Base):
    __tablename__ = "panel_months"
    version_id: Mapped[int] = mapped_column(ForeignKey("panel_versions.id", ondelete="CASCADE"), primary_key=True)
    month: Mapped[int] = mapped_column(primary_key=True)
    assets: Mapped[int]
    with_return: Mapped[int]
    with_market_cap: Mapped[int]
    with_half_spread: Mapped[int]
    ids: Mapped[BlockHash]
    characteristics: Mapped[BlockHash]
    market: Mapped[BlockHash]
    labels: Mapped[BlockHash]
    returns: Mapped[BlockHash]
    spare: Mapped[BlockHash]  # the returns of assets that are not in the month
    present: Mapped[BlockHash]  # how many assets have each characteristic


class Factors(Owner, Base):
    __tablename__ = "factors"
    fields: Mapped[Document]


class FactorVersion(Version, Base):
    __tablename__ = "factor_versions"
    __table_args__ = (UniqueConstraint("factors_id", "number"),)
    factors_id: Mapped[int] = mapped_column(ForeignKey("factors.id", ondelete="CASCADE"))
    columns: Mapped[list[str]] = mapped_column(default=list)
    unit: Mapped[str] = mapped_column(default="decimal")
    # Those in which the returns were earned. The block has a row for each, and for every month between.
    first_month: Mapped[int] = mapped_column(default=0)
    last_month: Mapped[int] = mapped_column(default=0)
    block: Mapped[BlockHash | None]


class Model(Owner, Base):
    __tablename__ = "models"
    panel_id: Mapped[int] = mapped_column(ForeignKey("panels.id"), index=True)
    spec: Mapped[Document]
    spec_format: Mapped[int] = mapped_column(server_default="1")
    pinned: Mapped[int | None]  # the number of the version to serve


class ModelVersion(Version, Base):
    __tablename__ = "model_versions"
    __table_args__ = (UniqueConstraint("model_id", "number"),)
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"))
    panel_version_id: Mapped[int] = mapped_column(ForeignKey("panel_versions.id"), index=True)
    ledger: Mapped[BlockHash | None]  # a policy's returns and trades, a row a month
    trained_windows: Mapped[int]
    reused_windows: Mapped[int]
    environment: Mapped[Document | None]  # the device and the libraries
    # The keys, by role and month, of the outputs that its job was submitted to make.
    planned_keys: Mapped[Document | None] = mapped_column(deferred=True)


class Output(Base):
    """The result of one piece of work, under a hash of everything that went into it. Models share outputs."""

    __tablename__ = "outputs"
    key: Mapped[str] = mapped_column(primary_key=True)
    block: Mapped[BlockHash]
    ids: Mapped[BlockHash | None]  # for an output with a row for each asset
    details: Mapped[Document]


class ModelOutput(Base):
    __tablename__ = "model_outputs"
    version_id: Mapped[int] = mapped_column(ForeignKey("model_versions.id", ondelete="CASCADE"), primary_key=True)
    role: Mapped[str] = mapped_column(primary_key=True)
    month: Mapped[int] = mapped_column(primary_key=True)
    known_at: Mapped[int]
    key: Mapped[str] = mapped_column(ForeignKey("outputs.key"), index=True)


class Analysis(Base):
    __tablename__ = "analyses"
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("model_versions.id", ondelete="CASCADE"), index=True)
    kind: Mapped[str]
    request: Mapped[Document]


class AnalysisTable(Base):
    __tablename__ = "analysis_tables"
    job_id: Mapped[str] = mapped_column(ForeignKey("analyses.job_id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    part: Mapped[int] = mapped_column(primary_key=True)
    block: Mapped[BlockHash]
