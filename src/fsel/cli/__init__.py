"""The command line: options in, `api` called, report out. Each command is a module, loaded when it is named."""

import os
import sys
import warnings
from importlib import import_module

import click

from fsel import FselError, FselWarning, __version__
from fsel.cli.output import say
from fsel.cli.publishing import ARGUMENTS, with_publishing
from fsel.diagnostics.ledger import run_ledger

COMMANDS = (
    "check",
    "fit",
    "compare",
    "select",
    "efa",
    "explore",
    "refine",
    "invariance",
    "simulate",
    "describe",
    "scores",
    "convert",
    "diagram",
    "example",
)
_NO_ANALYSIS = ("convert", "diagram", "example")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command = import_module(f"fsel.cli.{cmd_name}").command
        return command if cmd_name in _NO_ANALYSIS else with_publishing(command)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[ARGUMENTS] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        with warnings.catch_warnings(), run_ledger():
            warnings.simplefilter("ignore", FselWarning)  # `finish` prints them, from the result
            try:
                super().invoke(ctx)
            except FselError as error:
                say("error", str(error))
                ctx.exit(error.exit_status)
            except MemoryError:
                say("error", "There is not enough memory for this job.")
                ctx.exit(3)
            except KeyboardInterrupt:
                click.echo("\nInterrupted.", err=True)
                ctx.exit(130)
            except BrokenPipeError:
                raise  # click ends quietly
            except OSError as error:
                say("error", f"Cannot write {error.filename or 'the output'}: {error.strerror}.")
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or flushing at exit would fail again
                ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 80})
@click.version_option(__version__, prog_name="fsel")
def fsel() -> None:
    """Fit factor models written in lavaan's syntax, and find out which to believe."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # read when NumPy loads; see `api.result.one_thread`
    for stream in (sys.stdout, sys.stderr):
        encoding = None if stream.isatty() else "utf-8"  # a file or pipe must not lose letters to a code page
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    fsel(prog_name="fsel")
