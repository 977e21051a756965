"""The one builder of commands, from what an analysis declares."""

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from fsel.analyses.shared.outputs import check_report_target, check_table_target, claim
from fsel.analyses.shared.public import Command
from fsel.analyses.shared.result import Result
from fsel.cli.output import ProgressLine, say
from fsel.diagnostics.spelling import flag
from fsel.options.declaration import Option, Words

_JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object instead of the report.")
_PUBLISHING = (
    click.Option(["--report"], metavar="FILE", help="Write a page (.html) with tables, plots and methods."),
    click.Option(
        ["--table", "tables"],
        metavar="FILE",
        multiple=True,
        help="Write APA-style tables: .docx, .tex, .md, .csv or .xlsx. May be repeated.",
    ),
)
_METAVARS = {int: "N", float: "NUMBER", Words: "LIST", os.PathLike: "FILE"}


def build(name: str, summary: str, command: Command) -> click.Command:
    arguments = _arguments(command.usage)
    fields = (field for field in command.options.declared.values() if field.offered in ("both", "command line"))

    def callback(as_json: bool, report: str | None = None, tables: Sequence[str] = (), **values: Any) -> None:
        positional = [values.pop(str(argument.name)) for argument in arguments]
        options = {key: value for key, value in values.items() if value not in (None, ())}
        claim("report", report, check_report_target)
        for path in tables:
            claim("table", path, check_table_target)
        result = command.run(
            *positional, **options, **({"progress": ProgressLine()} if "progress" in command.options.declared else {})
        )
        _show(result, as_json)
        for path in tables:
            result.save_tables(path)
        if report is not None:
            result.save_report(report, _repeating(None if "seed" in options else result.seed_used))
        sys.exit(0 if result.trustworthy else 3)

    parameters = [*arguments, *map(_option, fields), _JSON, *(_PUBLISHING if command.publishes else ())]
    return click.Command(name, callback=callback, params=parameters, help=f"{summary}\n\n{command.details}")


def _arguments(usage: str) -> list[click.Argument]:
    if "..." in usage or re.search(r"\] [A-Z]", usage):
        return [click.Argument(["files"], nargs=-1, required=True, metavar=usage)]
    names = {word.strip("[]"): not word.startswith("[") for word in usage.split()}
    return [
        click.Argument([name], required=required, type=str if name in ("DATA", "NAME") else Path)
        for name, required in names.items()
    ]


def _option(field: Option) -> click.Option:
    """One that is not given arrives as None, so that the record's default applies."""
    spellings = (field.spelling or flag(field.name)).split()
    if field.kind is bool:
        both_ways = spellings if field.default is False else [f"{spellings[0]}/{flag('no_' + field.name)}"]
        return click.Option([*both_ways, field.name], is_flag=True, default=None, help=field.description)
    return click.Option(
        [*spellings, field.name],
        type=field.kind if field.kind in (int, float) else str,
        metavar=field.metavar or _METAVARS.get(field.kind, "NAME"),
        multiple=field.repeats,
        help=field.description + " May be repeated." * field.repeats,
    )


def _show(result: Result, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(result.to_dict(), allow_nan=False))
    else:
        piped = result.piped()
        click.echo(piped or "", nl=False)
        click.echo(str(result), err=piped is not None)
        if result.warnings:
            click.echo(err=True)
    for warning in result.warnings:
        say("warning", warning)


def _repeating(drawn_seed: int | None) -> str:
    """The command as it was typed, with the seed that it drew."""
    words = click.get_current_context().obj
    end = words.index("--") if "--" in words else len(words)
    return shlex.join(["fsel", *words[:end], *["--seed", str(drawn_seed)] * (drawn_seed is not None), *words[end:]])
