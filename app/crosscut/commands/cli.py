"""`crosscut`. Each command imports what it needs, so that `--help` is quick."""

import typer

from crosscut.commands import catalogue, jobs, making, quick, results, service

app = typer.Typer(
    help="Risk premia and portfolio policies from monthly panels of stock characteristics.",
    epilog="Exit codes: 1 a job failed, 2 a mistake in the command, 3 the service refused, 4 it is not available.",
    no_args_is_help=True,
    add_completion=False,
    # Its tracebacks can show local variables, and some of those hold keys.
    pretty_exceptions_enable=False,
)
PANELS = {
    "Start here": [quick],
    "Data and fits": [making, jobs],
    "Results": [results],
    "What is stored": [catalogue],
    "Running the service": [service],
}
for panel, modules in PANELS.items():
    for module in modules:
        for command in module.app.registered_commands:
            command.rich_help_panel = panel
        app.add_typer(module.app)
