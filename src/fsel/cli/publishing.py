"""`--report` and `--table`, which every analysis command gets from here."""

import copy
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import fsel

if TYPE_CHECKING:
    from fsel.analyses.shared.result import Result

ARGUMENTS, _REQUEST = "fsel.arguments", "fsel.publishing"
"""Keys of the context's `meta`: the words after `fsel`, and what was asked for."""

_OPTIONS = (
    click.Option(["--report", "report_file"], metavar="FILE", help="Write a page (.html) with tables, plots, methods."),
    click.Option(
        ["--table", "table_files"],
        metavar="FILE",
        multiple=True,
        help="Write APA-style tables: .docx, .tex, .md, .csv or .xlsx. May be repeated.",
    ),
)


class _Request(NamedTuple):
    report: str | None
    tables: Sequence[str]


def with_publishing(command: click.Command) -> click.Command:
    """A copy of the command that takes the two options, and checks their files before it starts its work."""
    run: Any = command.callback
    extended = copy.copy(command)

    def callback(report_file: str | None, table_files: Sequence[str], **values: Any) -> None:
        meta = click.get_current_context().meta
        if report_file is not None or table_files:
            from fsel.analyses.shared.outputs import claim
            from fsel.analyses.shared.publish import check_report_target, check_table_target

            meta[_REQUEST] = _Request(report_file, table_files)
            claim("report", report_file, check_report_target)
            for path in table_files:
                claim("table", path, check_table_target)
        run(**values)
        if _REQUEST in meta:  # the command ended without `publish`, and no option is dropped in silence
            raise fsel.OptionError("ignored-option", "--report and --table wrote nothing.", "Add --out or --json.")

    extended.params, extended.callback = [*command.params, *_OPTIONS], callback
    return extended


def publish(result: "Result") -> None:
    """Write what the running command was asked for, if anything."""
    context = click.get_current_context(silent=True)
    if context is None or (request := context.meta.pop(_REQUEST, None)) is None:
        return
    from fsel.analyses.shared.publish import Publication

    publication = Publication(result)
    for path in request.tables:
        publication.save_tables(path)
    if request.report is not None:
        drawn = publication.seed is not None and context.params.get("seed", 0) is None
        name, *rest = context.meta[ARGUMENTS]
        seed = ["--seed", str(publication.seed)] * drawn
        end = rest.index("--") if "--" in rest else len(rest)
        publication.save_report(request.report, shlex.join(["fsel", name, *rest[:end], *seed, *rest[end:]]))
