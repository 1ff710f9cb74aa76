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
JobId = Annotated[str, mapped_column(ForeignKey("jobs.id"), unique=True)]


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
    created_at: Mapped[Created]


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
    part: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[Created]
    data: Mapped[bytes]


class Job(Base):
    __tablename__ = "jobs"
    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    state: Mapped[str]
    result: Mapped[Document | None]
    error: Mapped[Document | None]
    created_at: Mapped[Created]
    ended_at: Mapped[float | None]


class Unit(Base):
    __tablename__ = "units"
    __table_args__ = (Index(None, "state", "queue", "id"),)
    id: Mapped[Id]
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    stage: Mapped[int]
    task: Mapped[str]
    queue: Mapped[str]
    payload: Mapped[Document]
    state: Mapped[str]
    attempt: Mapped[int] = mapped_column(default=0)
    lost_leases: Mapped[int] = mapped_column(default=0)
    lease_ends_at: Mapped[float | None]


class Panel(Base):
    __tablename__ = "panels"
    id: Mapped[Id]
    name: Mapped[Name]
    fields: Mapped[Document]
    created_at: Mapped[Created]


class PanelVersion(Base):
    """Numbered at submission, and visible once `published_at` is set."""

    __tablename__ = "panel_versions"
    __table_args__ = (UniqueConstraint("panel_id", "number"),)
    id: Mapped[Id]
    panel_id: Mapped[int] = mapped_column(ForeignKey("panels.id", ondelete="CASCADE"))
    number: Mapped[int]
    job_id: Mapped[JobId]
    published_at: Mapped[float | None]
    characteristics: Mapped[list[str]] = mapped_column(default=list)
    labels: Mapped[list[str]] = mapped_column(default=list)
    assets: Mapped[int] = mapped_column(default=0)
    report: Mapped[Document] = mapped_column(default=dict)


class PanelMonth(Base):
    __tablename__ = "panel_months"
    version_id: Mapped[int] = mapped_column(ForeignKey("panel_versions.id", ondelete="CASCADE"), primary_key=True)
    month: Mapped[int] = mapped_column(primary_key=True)
    assets: Mapped[int]
    with_return: Mapped[int]
    with_market_cap: Mapped[int]
    ids: Mapped[BlockHash]
    characteristics: Mapped[BlockHash]
    market: Mapped[BlockHash]
    labels: Mapped[BlockHash]
    returns: Mapped[BlockHash]


class Model(Base):
    __tablename__ = "models"
    id: Mapped[Id]
    name: Mapped[Name]
    panel_id: Mapped[int] = mapped_column(ForeignKey("panels.id"), index=True)
    spec: Mapped[Document]
    created_at: Mapped[Created]


class ModelVersion(Base):
    """Numbered at submission, and visible once `published_at` is set."""

    __tablename__ = "model_versions"
    __table_args__ = (UniqueConstraint("model_id", "number"),)
    id: Mapped[Id]
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"))
    number: Mapped[int]
    panel_version_id: Mapped[int] = mapped_column(ForeignKey("panel_versions.id"), index=True)
    job_id: Mapped[JobId]
    published_at: Mapped[float | None]
    # A row a month: raw premia, or the portfolio's ledger.
    monthly: Mapped[str | None] = mapped_column(ForeignKey("blocks.hash"), index=True)


class Output(Base):
    """The result of one piece of work, under a hash of everything that went into it. Models share outputs."""

    __tablename__ = "outputs"
    key: Mapped[str] = mapped_column(primary_key=True)
    block: Mapped[BlockHash]
    details: Mapped[Document]


class ModelOutput(Base):
    __tablename__ = "model_outputs"
    version_id: Mapped[int] = mapped_column(ForeignKey("model_versions.id", ondelete="CASCADE"), primary_key=True)
    role: Mapped[str] = mapped_column(primary_key=True)
    month: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(ForeignKey("outputs.key"), index=True)
