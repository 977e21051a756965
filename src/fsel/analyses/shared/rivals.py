"""Several models at once: naming them, bringing them to one sample, and their relations without data."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fsel.analyses.check.model import Model, ModelLike, compile
from fsel.analyses.shared import keywords
from fsel.analyses.shared.prepare import dataset_for, for_dataset, refuse_factor_columns, refuse_idle_rotation
from fsel.comparison.nesting import Relation
from fsel.compiler.footing import in_order, same_footing
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.data.options import DataOptions
from fsel.data.reading import variables_of
from fsel.diagnostics import Diagnostic, OptionError
from fsel.io.read import Data
from fsel.io.table import DataTable

Rivals = Mapping[str, ModelLike] | Iterable[ModelLike] | ModelLike

MOST_MODELS = 100


class Candidates(NamedTuple):
    """Models on the same footing, and the one sample that all are fitted to."""

    models: dict[str, CompiledModel]
    sample: Dataset
    notes: list[Diagnostic]


def named_models(models: Rivals) -> dict[str, Model]:
    """A mapping names its models. Otherwise a file gives its stem, with its folder if two stems are the same."""
    if isinstance(models, Mapping):
        names, given = [str(name) for name in models], list(models.values())
    else:
        several = isinstance(models, Iterable) and not isinstance(models, str)
        names, given = [], list(models) if several else [models]  # type: ignore[arg-type, list-item]
    if len(given) > MOST_MODELS:
        cause = f"There are {len(given):,} models; the limit is {MOST_MODELS}."
        raise OptionError("too-many-models", cause, "Every pair is tested. To search among many, use fsel select.")
    compiled = [compile(model) for model in given]
    if not names:
        stems = Counter(model.name for model in compiled)
        names = [
            model.name if stems[model.name] == 1 or not isinstance(source, os.PathLike) else _with_folder(Path(source))
            for model, source in zip(compiled, given, strict=True)
        ]
    return dict(zip(_distinct(names), compiled, strict=True))


def _with_folder(path: Path) -> str:
    return Path(path.parent.name, path.stem).as_posix()


def _distinct(names: list[str]) -> list[str]:
    found: list[str] = []
    for number, name in enumerate(names, 1):
        new = name if names.count(name) == 1 else f"{name}{number}"
        while new in found or (new != name and new in names):
            new += "_"
        found.append(new)
    return found


def bind_all(
    models: Mapping[str, Model], data: Data, options: Mapping[str, Any]
) -> tuple[dict[str, CompiledModel], DataTable, DataOptions, dict[str, str | None]]:
    """Like `Model.bind`. Also gives each model's estimator, which an Mplus file may name.

    The data are opened once; models that name their own data must agree on them.
    """
    estimators: dict[str, str | None] = {}
    bound: dict[str, CompiledModel] = {}
    sources: list[tuple[DataTable, DataOptions]] = []
    for name, model in models.items():
        model, table, own = model.bind(sources[0][0] if sources and data is not None else data, options)
        bound[name], estimators[name] = model.compiled, str(own.get("estimator", "")).lower() or None
        sources.append((table, keywords.pick(DataOptions, own)))
        if (table.name, sources[-1][1]) != (sources[0][0].name, sources[0][1]):
            cause = f"{name} and {next(iter(bound))} ask for different data, rows or groups."
            raise OptionError("different-data", cause, "Models can be compared only on the same rows.")
    return bound, *sources[0], estimators


def input_notes(models: Mapping[str, Model]) -> list[Diagnostic]:
    return [about(name, note) for name, model in models.items() for note in model.input_notes]


def read_candidates(models: Mapping[str, CompiledModel], table: DataTable, options: DataOptions) -> Candidates:
    for model in models.values():
        refuse_factor_columns(model, table)
    refuse_idle_rotation(list(models.values()))
    level, notes = same_footing(models)
    first, *others = map(variables_of, level.values())
    scales = list(dict.fromkeys(tuple(scale) for own in (first, *others) for scale in own.scales))
    stated = next((own.range for own in (first, *others) if own.range), ())
    sample = dataset_for(next(iter(level.values())), table, options, first._replace(scales=scales, range=stated))
    return candidates_of(level, sample, notes)


def candidates_of(level: Mapping[str, CompiledModel], sample: Dataset, notes: list[Diagnostic]) -> Candidates:
    """For models on the same footing."""
    sample = sample.select(next(iter(level.values())).observed)
    return Candidates({name: in_order(for_dataset(model, sample)) for name, model in level.items()}, sample, notes)


def about(name: str, diagnostic: Diagnostic) -> Diagnostic:
    return diagnostic._replace(cause=f"Model {name}: {diagnostic.cause}")


def relation_row(relation: Relation) -> dict[str, Any]:
    return {
        "restricted": relation.restricted,
        "general": relation.general,
        "relation": relation.kind,
        "restrictions": list(relation.restrictions),
        "boundary": relation.boundary or None,
    }
