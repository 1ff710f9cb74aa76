"""What each release stored opens whole: every recorded reply is the same, and the monthly cycle goes on."""

import json
import lzma
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import servers
from tests.support.postgres import program

RELEASES = sorted(Path(__file__).parents[1].glob("stores/[0-9]*"))


def check_within(recorded, served, where):
    """A later release may add fields, and another processor may round differently."""
    if isinstance(recorded, dict):
        for name, value in recorded.items():
            check_within(value, served[name], f"{where} {name}")
    elif isinstance(recorded, list):
        for pair in zip(recorded, served, strict=True):
            check_within(*pair, where)
    else:
        assert served == (pytest.approx(recorded, rel=1e-6, abs=1e-12) if isinstance(recorded, float) else recorded), (
            where
        )


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_released_store_opens_whole(release, column, tmp_path):
    def unpacked(name):
        return lzma.decompress((release / f"{name}.xz").read_bytes())

    with ExitStack() as stack:
        url = stack.enter_context(servers.postgres_database()) if column == "deployed" else None
        if url:
            restore = [program("psql"), "--quiet", "--set=ON_ERROR_STOP=1", url.replace("+psycopg", "")]
            subprocess.run(restore, input=unpacked("store.sql"), stdout=subprocess.DEVNULL, check=True)
        else:
            (tmp_path / "store.db").write_bytes(unpacked("store.db"))
        api = stack.enter_context(servers.start(column, tmp_path, workers=1, url=url))
        for path, recorded in json.loads(unpacked(f"{column}.json")).items():
            check_within(recorded, api.get(f"/v1/{path}").raise_for_status().json(), path)

        month = (release / "next-month.csv").read_bytes()
        assert len(api.get("/v1/models/deep/export").raise_for_status().content) > 1000
        assert api.append("stocks", month)["closed_months"] == ["2011-07"]
        api.refit("network")
        assert api.table("network/forecasts").month.unique().tolist() == ["2011-08"]
