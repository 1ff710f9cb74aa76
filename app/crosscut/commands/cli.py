"""`crosscut`. Each command imports what it needs, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer

from crosscut.commands import keys
from crosscut.commands.options import DEFAULT_DATA_DIR, DataDir, Port, Workers

app = typer.Typer(
    help="Risk premia and portfolio policies from monthly panels of stock characteristics.",
    no_args_is_help=True,
    add_completion=False,
    # Its tracebacks can show local variables, and some of those hold keys.
    pretty_exceptions_enable=False,
)

app.add_typer(keys.app, name="keys")


@app.command()
def serve(data_dir: DataDir = DEFAULT_DATA_DIR, port: Port = 8000, workers: Workers = None) -> None:
    """Run the API and the workers on an embedded store, on 127.0.0.1."""
    from crosscut.commands.embedded import embedded_service

    with embedded_service(data_dir, port, workers) as service:
        service.processes.wait()


@app.command()
def demo(data_dir: DataDir = Path("crosscut-demo"), port: Port = 8000, workers: Workers = None) -> None:
    """Serve, fit both kinds of model on a simulated panel, print the results, and keep serving."""
    from crosscut.commands.demo import run_demo
    from crosscut.commands.embedded import embedded_service

    with embedded_service(data_dir, port, workers) as service:
        run_demo(service)
        service.processes.wait()


@app.command()
def backup(folder: Path, data_dir: DataDir = DEFAULT_DATA_DIR) -> None:
    """Copy the embedded store, running or not, to a new folder. To restore, give that folder to `serve`."""
    from crosscut.commands.embedded import back_up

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
def api(port: Port = 8000, host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1") -> None:
    """Run the API of a deployment."""
    from crosscut.commands.deployment import run_api

    run_api(host, port)


@app.command()
def worker(workers: Workers = None) -> None:
    """Run one machine's workers: training processes, and one more for uploads and other short work."""
    from crosscut.commands.deployment import run_workers

    run_workers(workers)
