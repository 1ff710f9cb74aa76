import pytest

from crosscut.problems import ProblemError
from tests.support.ingest import Panel


@pytest.fixture(scope="session")
def read():
    """Ingest text, bytes or a frame (as Parquet). Gives the stored rows as a frame, with the report in `attrs`."""
    return lambda file, **fields: Panel(file, **fields).frame()


@pytest.fixture(scope="session")
def refusal(read):
    def refusal(file, **fields):
        with pytest.raises(ProblemError) as raised:
            read(file, **fields)
        assert raised.value.problem.status == 422
        return raised.value.problem

    return refusal
