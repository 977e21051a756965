"""`--structures`: the rival forms of one model as candidates, and as files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fsel.algebra.linalg import correlations
from fsel.analyses.compare.forms import Form, rival_structures
from fsel.analyses.shared.prepare import prepare
from fsel.comparison.nesting import relations
from fsel.compiler.footing import same_footing
from fsel.compiler.model import CompiledModel
from fsel.compiler.remedies import identify
from fsel.data.options import DataOptions
from fsel.diagnostics import Diagnostic, OptionError
from fsel.diagnostics.ledger import PathLike
from fsel.io.files import check_target, write_file
from fsel.io.table import DataTable
from fsel.syntax.printer import model_text


def derive(
    models: Mapping[str, CompiledModel], table: DataTable, options: DataOptions
) -> tuple[dict[str, CompiledModel], list[Form], list[Diagnostic]]:
    """The candidates: every form that is identified, and the model as written if it is none of them."""
    if len(models) != 1:
        raise OptionError("bad-option", f"--structures takes one model, not {len(models)}.", "It writes the rivals.")
    (model,) = models.values()
    fitted, sample = prepare(model, table, options)
    forms = rival_structures(model, correlations(sample.moments.cov[0]).mean(0))
    candidates = {form.name: form.model for form in forms if form.model}
    notes = [
        Diagnostic("structure-left-out", f"The {form.name} form is not identified, so it is left out.")
        for form in forms
        if not form.model
    ]
    if identify(fitted) and not any(_equivalent(model, form) for form in candidates.values()):
        candidates["as_written"] = model
    return candidates, forms, notes


def _equivalent(model: CompiledModel, form: CompiledModel) -> bool:
    level = same_footing({"model": model, "form": form})[0]
    return level["model"].df == level["form"].df and relations(level)[0].kind == "equivalent"


def structure_rows(forms: Sequence[Form]) -> list[dict[str, Any]]:
    return [
        {"name": form.name, "text": model_text(form.model.statements), "constraints": list(form.constraints)}
        for form in forms
        if form.model
    ]


def write_structures(forms: Sequence[Form], folder: PathLike) -> None:
    """One file for each form. If any would replace a different file, none is written."""
    texts = {Path(folder, f"{row['name']}.fa"): row["text"].encode() for row in structure_rows(forms)}
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            if check_target(path).exists() and path.read_bytes() != text:
                raise OptionError("file-exists", f"{path} exists, with other content.", "Choose another folder.")
    except OSError as error:
        raise OptionError("unwritable-file", f"Cannot write to the folder {folder}: {error.strerror}.") from None
    for path, text in texts.items():
        write_file(path, text)
