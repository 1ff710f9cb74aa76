from sqlalchemy import select

from crosscut.jobs.lifecycle import Work, create_job
from crosscut.jobs.queue import claim
from crosscut.store.blocks import BlockWriter
from crosscut.store.space import collect
from crosscut.store.tables import BlockPart, Factors, FactorVersion, Job, Output
from tests.support.servers import until


def test_only_blocks_that_nothing_refers_to_or_may_be_about_to_are_collected(store):
    def left():
        collect(store)
        with store.read() as session:
            return set(session.scalars(select(BlockPart.data)))

    with BlockWriter(store) as writer:
        used, unlinked, _ = map(writer.add, (b"used", b"unlinked", b"reused"))
    with store.write() as session:
        session.add_all([Factors(id=1, name="f", fields={}), Output(key="key", block=unlinked, details={})])
        session.flush()
        session.add(FactorVersion(factors_id=1, number=1, job_id="made", block=used))
        create_job(session, Job(id="job", kind="fit", subject=""), [[Work("train", "long", {})]])
    lease = claim(store, "long", 60)
    with BlockWriter(store) as writer:
        writer.add(b"reused")
    assert left() == {b"used", b"reused"}
    lease.hand_back()
    until(lambda: left() == {b"used"}, seconds=5)
