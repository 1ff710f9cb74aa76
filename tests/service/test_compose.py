"""The Compose file, with no Docker engine: its resolved configuration, and its commands as plain processes."""

import json
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from crosscut.settings import Settings
from tests.support import servers

COMPOSE_FILE = Path(__file__).parents[2] / "docker-compose.yml"
OWN = {"CROSSCUT_DATABASE_URL", "CROSSCUT_BROKER_URL", "CROSSCUT_API_KEY", "CROSSCUT_DEVICE"}
SECRETS = {"CROSSCUT_API_KEY": servers.KEY, "POSTGRES_PASSWORD": "p", "REDIS_PASSWORD": "r"}


@pytest.fixture(scope="module")
def config():
    plugin = (
        shutil.which("docker") and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    )
    if not plugin and not shutil.which("docker-compose"):
        pytest.skip("Docker Compose is not installed")

    def config(variables, *options):
        command = ["docker", "compose"] if plugin else ["docker-compose"]
        command += ["--file", COMPOSE_FILE, "--env-file", COMPOSE_FILE.with_name(".env.example"), *options]
        environment = {name: value for name, value in servers.clean_environment().items() if name not in SECRETS}
        return subprocess.run([*command, "config", "--format=json"], env=environment | variables, capture_output=True)

    return config


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(config, secret):
    done = config({name: value for name, value in SECRETS.items() if name != secret})
    assert done.returncode != 0
    assert secret.encode() in done.stderr


def test_every_setting_reaches_the_containers(config):
    others = dict.fromkeys({f"CROSSCUT_{name.upper()}" for name in Settings.model_fields} - OWN, "7")
    services = json.loads(config(SECRETS | others).stdout)["services"]
    assert all(others.items() <= services[name]["environment"].items() for name in ("api", "worker"))


def test_the_gpu_profile_builds_with_cuda_and_reserves_the_device(config):
    assert "worker-gpu" not in json.loads(config(SECRETS).stdout)["services"]
    services = json.loads(config(SECRETS, "--profile", "gpu").stdout)["services"]
    gpu = services["worker-gpu"]
    assert (gpu["build"]["args"], gpu["environment"]["CROSSCUT_DEVICE"]) == ({"TORCH": "cuda"}, "cuda")
    assert gpu["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"]


@pytest.mark.parametrize("column", ["deployed"], indirect=True)
def test_its_commands_and_health_checks_run(config, column, frame, tmp_path):
    services, port = json.loads(config(SECRETS).stdout)["services"], servers.free_port()

    def here(words):
        return [word.replace("8000", str(port)).replace("0.0.0.0", "127.0.0.1") for word in words]

    with servers.postgres_database() as url, ExitStack() as stack:
        local = servers.clean_environment(database_url=url, broker_url=servers.redis_database())
        environments = {
            name: {k: v for k, v in services[name]["environment"].items() if v} | local
            for name in ("migrate", "api", "worker")
        }
        for name, environment in environments.items():
            command = servers.running(*here(services[name]["command"]), environment=environment, folder=tmp_path)
            process = stack.enter_context(command)
            assert name != "migrate" or process.wait() == 0
        api = servers.Api(port).once_ready()
        for name in ("api", "worker"):
            _, program, *arguments = here(services[name]["healthcheck"]["test"])
            subprocess.run([Path(servers.CROSSCUT).with_name(program), *arguments], env=environments[name], check=True)
        api.upload("stocks", frame)
        api.fit("ols", "stocks", kind="premia", estimator="ols")
        assert len(api.table("ols/forecasts")) == 120
