"""An analysis's tables are Parquet blocks, a block from each of its units. They are visible once its job succeeds."""

import io
from collections.abc import Mapping

import polars as pl
from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.jobs.leases import Commit
from crosscut.problems import ProblemError
from crosscut.store.blocks import BlockWriter, read_blocks
from crosscut.store.database import Store
from crosscut.store.tables import Analysis, AnalysisTable, Job, ModelVersion


def write_tables(store: Store, job_id: str, part: int, tables: Mapping[str, pl.DataFrame]) -> Commit:
    rows = []
    with BlockWriter(store) as blocks:
        for name, table in tables.items():
            table.fill_nan(None).write_parquet(buffer := io.BytesIO())
            rows.append(AnalysisTable(job_id=job_id, name=name, part=part, block=blocks.add(buffer.getvalue())))
    return lambda session: session.add_all(rows)


def read_table(session: Session, analysis: Analysis, name: str) -> pl.DataFrame:
    query = select(AnalysisTable.block).filter_by(job_id=analysis.job_id, name=name).order_by(AnalysisTable.part)
    hashes = session.scalars(query).all()
    blocks = read_blocks(session, hashes)
    if not hashes or blocks.keys() != set(hashes):
        raise ProblemError(404, f"The analysis {analysis.job_id} has just been deleted. Run it again.")
    return pl.concat([pl.read_parquet(blocks[hash_]) for hash_ in hashes], how="vertical_relaxed")


def newest_analysis(session: Session, version: ModelVersion, kind: str) -> Analysis | None:
    query = select(Analysis).filter_by(version_id=version.id, kind=kind).join(Job).where(Job.state == "succeeded")
    return session.scalar(query.order_by(Job.created_at.desc()).limit(1))
