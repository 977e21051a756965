"""The examples that come with fsel."""

import os
import shlex
from pathlib import Path

from fsel.analyses.shared.public import Command
from fsel.analyses.shared.result import Notice, Result
from fsel.diagnostics import OptionError, did_you_mean
from fsel.io.files import write_file
from fsel.options.declaration import Options
from fsel.render.terminal import paragraph
from fsel.syntax.source import bundled

EXAMPLES = {
    "holzinger": ("three correlated factors, and a rival", "fsel fit holzinger.fa holzinger.csv"),
    "democracy": ("latent regressions and an indirect effect", "fsel fit democracy.fa democracy.csv"),
    "survey": ("from raw items to scored scales", "fsel refine draft.fa responses.csv"),
    "study": ("a small Monte Carlo study", "fsel simulate study.toml"),
    "morgan2015": ("the study of Morgan et al. (2015)", "fsel simulate study.toml"),
    "lu2017": ("the study of Lu, Chow and Loken (2017)", "fsel simulate study.toml"),
}
"""What each shows, and the command to start with."""


def copy_example(name: str, folder: Path) -> list[Path]:
    """Nothing is copied if one of the files is there already."""
    if name not in EXAMPLES:
        remedy = did_you_mean(name, EXAMPLES, f"Choose from {', '.join(EXAMPLES)}.")
        raise OptionError("unknown-example", f"There is no example {name}.", remedy)
    home = bundled("examples")
    sources = sorted(path for path in [*home.glob(f"{name}*"), *home.glob(f"{name}/*")] if path.is_file())
    targets = [folder / source.name for source in sources]
    if taken := [target for target in targets if os.path.lexists(target)]:
        raise OptionError("file-exists", f"{taken[0]} exists already.", "Name another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OptionError("unwritable-file", f"Cannot create {folder}: {error.strerror}.") from None
    for source, target in zip(sources, targets, strict=True):
        write_file(target, source.read_bytes())
    return targets


def _command(name: str | None, folder: Path | None) -> Result:
    if name is None:
        summaries = {name: text for name, (text, _) in EXAMPLES.items()}
        return Notice("\n".join(f"  {name:<12}{text}" for name, text in summaries.items()), {"examples": summaries})
    folder = folder or Path(name)
    files, start = copy_example(name, folder), f"cd {shlex.quote(str(folder))} && {EXAMPLES[name][1]}"
    copied = paragraph(f"Copied {', '.join(file.name for file in files)} to {folder}. Start with:", "")
    return Notice(f"{copied}\n  {start}", {"files": list(map(str, files)), "start": start})


COMMAND = Command(
    "[NAME] [FOLDER]", Options, _command, "The files go into FOLDER, by default a new one called NAME.", publishes=False
)
