"""`fsel example`"""

import json
import shlex
from pathlib import Path

import click

from fsel.cli.options import json_option
from fsel.render.text import paragraph, table


@click.command("example")
@click.argument("name", required=False)
@click.argument("folder", type=Path, required=False)
@json_option
def command(name: str | None, folder: Path | None, as_json: bool) -> None:
    """Copy a bundled example to start from, or list them.

    The files go into FOLDER, by default a new one called NAME.
    """
    from fsel.analyses.example.run import EXAMPLES, copy_example

    if name is None:
        about = {name: text for name, (text, _) in EXAMPLES.items()}
        click.echo(json.dumps({"examples": about}) if as_json else table((), about.items(), left=2))
        return
    folder = folder or Path(name)
    files, start = copy_example(name, folder), f"cd {shlex.quote(str(folder))} && {EXAMPLES[name][1]}"
    copied = paragraph(f"Copied {', '.join(file.name for file in files)} to {folder}. Start with:", "")
    click.echo(json.dumps({"files": list(map(str, files)), "start": start}) if as_json else f"{copied}\n  {start}")
