"""The command line: arguments and options in, the analysis called, its report out."""

import os
import sys
import warnings
from functools import partial
from importlib import import_module

import click

from fsel.cli.output import say
from fsel.diagnostics import FselError, FselWarning
from fsel.diagnostics.ledger import run_ledger
from fsel.diagnostics.spelling import ON_COMMAND_LINE
from fsel.version import __version__ as __version__

COMMANDS = {
    "check": "Show a model's parameters and df, and whether it is identified.",
    "fit": "Fit a model to data, and report its fit and estimates.",
    "compare": "Compare models, each pair by the test that is valid for it.",
    "select": "Search for cross-loadings with a spike-and-slab prior.",
    "efa": "Extract and rotate a given number of factors.",
    "explore": "Find how many scales the items form, and which item goes where.",
    "refine": "Check and improve an allocation of items to scales.",
    "invariance": "Test whether a model measures the same things in each group.",
    "simulate": "Run the Monte Carlo study in a TOML file.",
    "describe": "Describe the items and scales, and whether to factor them.",
    "scores": "Score every row on each factor or scale.",
    "convert": "Translate a model between lavaan's and Mplus's syntax.",
    "diagram": "Draw a model's path diagram.",
    "example": "Copy a bundled example to start from, or list them.",
}
"""Each is a folder in `analyses`, loaded only when it is named."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        from fsel.cli.builder import build

        return build(cmd_name, COMMANDS[cmd_name], import_module(f"fsel.analyses.{cmd_name}.run").COMMAND)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.obj = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        ctx.call_on_close(partial(ON_COMMAND_LINE.reset, ON_COMMAND_LINE.set(True)))
        with warnings.catch_warnings(), run_ledger():
            warnings.simplefilter("ignore", FselWarning)  # they are printed from the result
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
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # read when NumPy loads; see `one_thread`
    for stream in (sys.stdout, sys.stderr):
        encoding = None if stream.isatty() else "utf-8"  # a file or pipe must not lose letters to a code page
        stream.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    fsel(prog_name="fsel")
