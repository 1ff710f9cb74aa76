"""The commands that run the service."""

from pathlib import Path
from typing import Annotated

import typer

from crosscut.commands import keys
from crosscut.commands.calling import reporting
from crosscut.commands.options import DEFAULT_DATA_DIR, DataDir, Port, Workers
from crosscut.defaults import HOST, PORT

app = typer.Typer()
app.add_typer(keys.app, name="keys", rich_help_panel="Running the service")


@app.command()
def serve(data_dir: DataDir = DEFAULT_DATA_DIR, port: Port = PORT, workers: Workers = None) -> None:
    """Run the API and the workers on an embedded store, on 127.0.0.1."""
    from crosscut.commands.embedded import embedded_service

    with embedded_service(data_dir, port, workers) as service:
        service.announce()
        service.processes.wait()


@app.command()
def demo(data_dir: DataDir = Path("crosscut-demo"), port: Port = PORT, workers: Workers = None) -> None:
    """Serve, fit both kinds of model on a simulated panel, print the results, and keep serving."""
    from crosscut.commands.demo import run_demo
    from crosscut.commands.embedded import embedded_service

    with reporting(), embedded_service(data_dir, port, workers) as service:
        service.announce()
        run_demo(service)
        service.processes.wait()


@app.command()
def backup(folder: Path, data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """Copy the embedded store, running or not, to a new folder. To restore, give that folder to `serve`."""
    from crosscut.commands.backup import back_up

    back_up(data_dir, folder)


@app.command()
def migrate() -> None:
    """Create or upgrade the schema at CROSSCUT_DATABASE_URL."""
    from crosscut.commands.deployment import run_migrate

    run_migrate()


@app.command()
def check() -> None:
    """Exit with status 0 if the database has this release's schema and the broker answers."""
    from crosscut.commands.deployment import run_check

    run_check()


@app.command()
def api(port: Port = PORT, host: Annotated[str, typer.Option(help="The address to listen on.")] = HOST) -> None:
    """Run the API of a deployment."""
    from crosscut.commands.deployment import run_api

    run_api(host, port)


@app.command()
def worker(workers: Workers = None) -> None:
    """Run one machine's workers: training processes, and one more for uploads and other short work."""
    from crosscut.commands.deployment import run_workers

    run_workers(workers)
