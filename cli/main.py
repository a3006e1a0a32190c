"""The `nilmlab` command."""

import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from ..schemas import NilmlabError, explain

# Each command is the function `command` in its module, in the order that help lists them.
COMMANDS = {
    "app": "app",
    "demo": "demo",
    "devices": "devices",
    "check": "check",
    "calibrate": "calibrate",
    "scenario": "scenario",
    "record": "record",
    "recover": "recover",
    "selftest": "selftest",
    "simulate": "simulate",
    "import": "import_",
    "info": "info",
    "detect": "detect",
    "build": "build",
    "export": "export",
    "train": "train",
    "evaluate": "evaluate",
    "predict": "predict",
    "health": "health",
    "study": "study",
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit: with status 2 and one sentence if the input is at fault."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["app"]
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help="Record, label, clean and learn from appliances' voltage and current.")(lambda: None)
    for name in [arguments[0]] if arguments[0] in COMMANDS else COMMANDS:
        app.command(name)(import_module(f".{COMMANDS[name]}", __package__).command)
    try:
        app(arguments, prog_name="nilmlab")
    except (NilmlabError, OSError) as error:
        typer.echo(explain(error), err=True)
        sys.exit(2)
