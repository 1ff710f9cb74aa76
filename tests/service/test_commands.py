import re
import shlex
import signal
import stat
import subprocess
import sys

import psutil
import pytest
import torch
from sqlalchemy import select

from crosscut.store.database import Store
from crosscut.store.tables import Unit
from crosscut_engine.simulation import CHARACTERISTICS, SLOPES
from tests.support.servers import CROSSCUT, PIPED, Api, clean_environment, free_port, read_until, running, until


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_demo_prints_results_and_curl_lines_that_work(tmp_path):
    port = free_port()
    with running("demo", "--port", port, environment=clean_environment(), folder=tmp_path, **PIPED) as demo:
        output = read_until(demo, "Still serving")
        first_table = output.partition("weights to hold")[0].replace("│", " ")
        premia = {row[0]: row[1:] for row in map(str.split, first_table.splitlines()) if row}
        for name in CHARACTERISTICS:
            _, lower, upper, truth = map(float, premia[name][:4])
            assert (truth, lower <= truth <= upper) == (pytest.approx(1e4 * SLOPES.get(name, 0)), True), name
        priced = {name for name in CHARACTERISTICS if premia[name][4:] == ["yes"]}
        assert {"momentum", "value", "reversal"} <= priced <= set(SLOPES)
        assert "weights to hold in 2021-01" in output
        commands = [shlex.split(line) for line in output.splitlines() if line.strip().startswith("curl")]
        assert len(commands) == 3
        for _, _, header, url in commands:
            assert len(Api(port, key=header.split()[-1]).get(url).raise_for_status().text) > 1000


def test_serve_keeps_its_key_private_stops_whole_and_resumes_from_a_backup(tmp_path, frame):
    port, data = free_port(), tmp_path / "a folder? 100%"
    place = {"environment": clean_environment(lease_seconds=600), "folder": tmp_path, **PIPED}
    with running("serve", "--data-dir", data, "--port", port, **place) as serve:
        key = re.search(r"API key: (\S+)", read_until(serve, "API key"))[1]
        assert {stat.S_IMODE(path.stat().st_mode) for path in data.iterdir()} == {0o600}
        api = Api(port, key=key)
        api.upload("stocks", frame)
        submitted = api.submit("resumed", "stocks", kind="premia", search={"draws": 4})
        until(lambda: api.get(f"/v1/jobs/{submitted.json()['id']}").json()["progress"]["done"])
        family = psutil.Process(serve.pid).children(recursive=True)
        serve.send_signal(signal.SIGTERM)
        assert serve.wait(60) == 0
        until(lambda: all(map(ended, family)), 20)
    subprocess.run([CROSSCUT, "backup", tmp_path / "copy", "--data-dir", data], check=True)
    data = tmp_path / "copy"
    with Store(f"sqlite:///{data}/store.db").read() as session:
        assert set(session.scalars(select(Unit.state))) == {"done", "queued", "waiting"}
    with running("serve", "--data-dir", data, "--port", port, **place) as serve:
        assert key not in read_until(serve, "API key")
        api.once_ready().finish(submitted)
        family = psutil.Process(serve.pid).children(recursive=True)
        serve.kill()
        until(lambda: all(map(ended, family)), 30)


def test_a_deployments_parts_refuse_to_start_wrongly(tmp_path):
    urls = {"database_url": f"sqlite:///{tmp_path}/store.db", "broker_url": f"sqla+sqlite:///{tmp_path}/broker.db"}

    def run(command, **settings):
        done = subprocess.run([CROSSCUT, command], env=clean_environment(**settings), cwd=tmp_path, timeout=90, **PIPED)
        return done.returncode, done.stdout

    def refusal(command, **settings):
        status, output = run(command, **settings)
        assert (status, "Traceback" in output) == (1, False), output
        return output

    assert "CROSSCUT_DATABASE_URL" in refusal("api")
    assert "crosscut migrate" in refusal("worker", **urls)
    assert run("migrate", database_url=urls["database_url"])[0] == 0
    assert "broker is not available" in refusal("check", **urls | {"broker_url": f"redis://127.0.0.1:{free_port()}"})
    assert "CROSSCUT_API_KEY" in refusal("api", **urls)
    away = {"database_url": f"postgresql+psycopg://desk:open@sesame@127.0.0.1:{free_port()}/store"}
    assert "sesame" not in refusal("migrate", **away)
    if not torch.cuda.is_available():
        assert "finds no GPU" in refusal("worker", device="cuda", **urls)


def test_the_api_starts_without_pytorch():
    check = "import sys, crosscut.web.app; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
