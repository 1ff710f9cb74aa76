"""Ingest, with a dictionary in place of the store."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from crosscut.ingest.append import Stored, read_append
from crosscut.ingest.forms.containers import Upload
from crosscut.ingest.panel import Delivery, RiskFree, read_panel
from crosscut.ingest.schemas import UploadFields
from crosscut_engine.months import format_month
from tests.support.files import as_bytes


class Panel:
    def __init__(self, file, returns=None, rate=None, **fields):
        self.months, self.risk_free = {}, RiskFree(rate) if rate else RiskFree()
        with self._delivery(file, returns, fields) as delivery:
            self._store(read_panel(delivery))

    def append(self, file, returns=None, restate=False, allow_gap=False, **fields):
        stored = Stored(self.shape, {month: data.closed for month, data in self.months.items()}, self.months.get)
        with self._delivery(file, returns, fields) as delivery:
            self._store(read_append(delivery, stored, restate, allow_gap))
        return self

    def frame(self):
        months = [
            pd.DataFrame(
                {
                    "month": format_month(month.month),
                    "asset": [asset.decode() for asset in month.ids],
                    "target": month.returns,
                    "market_cap": month.market["market_cap"],
                    **dict(zip(self.shape.labels, month.labels, strict=True)),
                    **dict(zip(self.shape.characteristics, month.characteristics.T, strict=True)),
                }
            )
            for month in self.months.values()
        ]
        frame = pd.concat(months, ignore_index=True)
        frame.attrs = self.report.model_dump()
        return frame

    def _store(self, ingest):
        self.months = dict(sorted((self.months | {month.month: month for month in ingest.months}).items()))
        self.shape, self.report = ingest.shape, ingest.tally.report

    @contextmanager
    def _delivery(self, file, returns, fields):
        with TemporaryDirectory() as folder:

            def upload(name, content):
                Path(folder, name).write_bytes(as_bytes(content))
                return Upload(Path(folder, name))

            second = None if returns is None else upload("returns", returns)
            yield Delivery(upload("file", file), UploadFields.model_validate(fields), second, self.risk_free)
