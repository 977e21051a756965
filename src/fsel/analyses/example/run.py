"""The examples that come with fsel."""

import os
from pathlib import Path

from fsel.diagnostics import OptionError, did_you_mean
from fsel.io.files import write_file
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
