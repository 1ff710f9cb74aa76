"""The job protocol, on a real database and with no workers."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from crosscut.jobs.leases import LeaseLostError
from crosscut.jobs.lifecycle import Work, cancel_job, create_job, describe_job, retry_job
from crosscut.jobs.queue import MAX_LOST_LEASES, claim, expire_leases
from crosscut.problems import ProblemError
from crosscut.store.tables import Job, Key

EXPIRED = -1


def submit(store, *sizes):
    stages = [[Work(f"stage {stage}", "long", {"n": n}) for n in range(size)] for stage, size in enumerate(sizes)]
    with store.write() as session:
        create_job(session, Job(id="job", kind="fit", subject="", result={"made": True}), stages)


def job(store):
    with store.read() as session:
        return describe_job(session, "job")


def writes(name):
    """A unit's result, which cannot be written twice."""
    return lambda session: session.add(Key(name=name, sha256=name, role="reader"))


def written(store):
    with store.read() as session:
        return sorted(session.scalars(select(Key.name)))


def test_a_stage_opens_when_the_one_before_it_is_done(store):
    submit(store, 2, 1)
    assert (job(store).state, job(store).result) == ("queued", None)
    first, second = claim(store, "long", 60), claim(store, "long", 60)
    assert first.finish(writes("a")) == set()
    assert claim(store, "long", 60) is None
    assert (job(store).state, job(store).progress.done, job(store).progress.total) == ("running", 1, 3)
    assert second.finish(writes("b")) == {"long"}
    claim(store, "long", 60).finish(writes("c"))
    assert (job(store).state, job(store).result) == ("succeeded", {"made": True})


def test_racing_workers_do_each_unit_once(store):
    submit(store, 40, 10, 1)

    def work(_):
        while lease := claim(store, "long", 60):
            lease.finish(writes(f"{lease.task} {lease.payload}"))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    assert (job(store).state, len(written(store))) == ("succeeded", 51)


def test_a_worker_that_outlives_its_lease_commits_nothing(store):
    submit(store, 1)
    slow = claim(store, "long", EXPIRED)
    expire_leases(store)
    current = claim(store, "long", 60)
    expire_leases(store)
    with pytest.raises(LeaseLostError):
        slow.finish(writes("slow"))
    current.finish(writes("current"))
    assert written(store) == ["current"]


def test_a_tick_renews_the_lease(store):
    submit(store, 1)
    lease = claim(store, "long", EXPIRED)
    lease.seconds, lease.renewed = 60, 0
    lease.tick()
    expire_leases(store)
    assert claim(store, "long", 60) is None


def test_a_unit_that_keeps_losing_its_lease_fails_the_job(store):
    submit(store, 1)
    for _ in range(MAX_LOST_LEASES):
        assert claim(store, "long", EXPIRED)
        expire_leases(store)
    assert (job(store).state, claim(store, "long", 60)) == ("failed", None)
    assert "died or hung 3 times" in job(store).error.detail


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_a_retry_keeps_finished_units(store, ending):
    submit(store, 3)
    claim(store, "long", 60).finish(writes("before"))
    running = claim(store, "long", 60)
    if ending == "failed":
        claim(store, "long", 60).fail(ProblemError(422, "no"))
    else:
        with store.write() as session:
            cancel_job(session, "job")
    assert (job(store).state, claim(store, "long", 60)) == (ending, None)
    with store.write() as session:
        assert retry_job(session, "job") == {"long"}
    assert [claim(store, "long", 60).payload for _ in range(2)] == [{"n": 1}, {"n": 2}]
    assert (job(store).error, job(store).progress.done) == (None, 1)
    running.renewed = 0
    with pytest.raises(LeaseLostError):
        running.tick()


def test_units_in_one_lane_run_singly_and_in_order(store):
    with store.write() as session:
        for name, lane in (("a", "panel"), ("b", "panel"), ("c", "other")):
            create_job(session, Job(id=name, kind="upload", subject=lane), [[Work("ingest", "short", {}, lane)]])
    first, beside = claim(store, "short", 60), claim(store, "short", 60)
    assert (first.job_id, beside.job_id, claim(store, "short", 60)) == ("a", "c", None)
    first.hand_back()
    claim(store, "short", 60).fail(ProblemError(422, "A bad file."))
    assert claim(store, "short", 60).job_id == "b"


def test_keys_take_turns_and_so_do_one_keys_jobs(store):
    def add(name, key, units):
        with store.write() as session:
            job = Job(id=name, kind="fit", subject="", submitted_by=key)
            create_job(session, job, [[Work("train", "long", {})] * units])

    def turn():
        # SQLite's clock counts milliseconds.
        time.sleep(0.002)
        return claim(store, "long", 60).job_id

    add("a", "busy", 500)
    add("b", "busy", 500)
    assert [turn() for _ in range(3)] == ["a", "b", "a"]
    add("c", "other", 3)
    assert "".join(turn() for _ in range(8)) == "cbcacbab"
