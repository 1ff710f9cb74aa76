import pandas as pd
import pytest

from crosscut.ingest.panel import read_panel
from crosscut.ingest.schemas import UploadFields
from crosscut.problems import ProblemError
from crosscut_engine.months import format_month


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Ingest text, bytes or a frame (as Parquet). Gives the stored rows as a frame, with the report in `attrs`."""
    path = tmp_path_factory.mktemp("ingest") / "upload"

    def read(file, **fields):
        file = file.to_parquet() if isinstance(file, pd.DataFrame) else file
        path.write_bytes(file.encode() if isinstance(file, str) else file)
        panel = read_panel(path, UploadFields.model_validate(fields))
        months = [
            pd.DataFrame(
                {
                    "month": format_month(month.month),
                    "asset": [asset.decode() for asset in month.ids],
                    "target": month.returns,
                    "market_cap": month.market["market_cap"],
                    **dict(zip(panel.labels, month.labels, strict=True)),
                    **dict(zip(panel.characteristics, month.characteristics.T, strict=True)),
                }
            )
            for month in panel.months()
        ]
        frame = pd.concat(months, ignore_index=True)
        frame.attrs = panel.report.model_dump()
        return frame

    return read


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(file, **fields):
        with pytest.raises(ProblemError) as raised:
            read(file, **fields)
        assert raised.value.problem.status == 422
        return raised.value.problem

    return refusal
