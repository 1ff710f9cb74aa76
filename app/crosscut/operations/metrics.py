"""Prometheus metrics. Those of queues and units come from the store, so any one API process gives them all."""

from collections.abc import Iterator
from itertools import groupby

from prometheus_client import Histogram, Metric
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from crosscut.jobs.broker import QUEUES
from crosscut.jobs.leases import UNIT_BUCKETS
from crosscut.jobs.workers import ALIVE
from crosscut.store.database import Store
from crosscut.store.tables import Unit, UnitTime, Worker

REQUEST_SECONDS = Histogram("crosscut_request_seconds", "Time to answer a request.", ["operation", "status"])
BOUNDS = {top: str(float(top)).replace("inf", "+Inf") for top in UNIT_BUCKETS}


class StoreMetrics(Collector):
    def __init__(self, store: Store) -> None:
        self.store = store

    def collect(self) -> Iterator[Metric]:
        counts = {
            "crosscut_queued_units": ("Units that wait for a worker.", Unit.queue, Unit.state == "queued"),
            "crosscut_running_units": ("Units that a worker holds.", Unit.queue, Unit.state == "running"),
            "crosscut_workers": ("Live worker processes.", Worker.queue, ALIVE),
        }
        with self.store.read() as session:
            for name, (meaning, queue, wanted) in counts.items():
                found = dict(session.execute(select(queue, func.count()).where(wanted).group_by(queue)).all())
                gauge = GaugeMetricFamily(name, meaning, labels=["queue"])
                for each in QUEUES:
                    gauge.add_metric([each], found.get(each, 0))
                yield gauge
            times = session.scalars(select(UnitTime).order_by(UnitTime.task)).all()
        histogram = HistogramMetricFamily("crosscut_unit_seconds", "Time that finished units took.", labels=["task"])
        for task, together in groupby(times, key=lambda row: row.task):
            rows = list(together)
            buckets = [(name, sum(row.count for row in rows if row.bound <= top)) for top, name in BOUNDS.items()]
            histogram.add_metric([task], buckets, sum(row.seconds for row in rows))
        yield histogram
