"""Several models at once: naming them, bringing them to one sample, and their relations without data."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from fsel.analyses.shared.prepare import dataset_for, for_dataset, refuse_factor_columns, refuse_idle_rotation
from fsel.analyses.shared.written import Chosen, ModelLike, WrittenModel
from fsel.comparison.nesting import Relation
from fsel.compiler.footing import in_order, same_footing
from fsel.compiler.model import CompiledModel
from fsel.data.dataset import Dataset
from fsel.data.options import DataOptions
from fsel.data.reading import variables_of
from fsel.diagnostics import Diagnostic, FselError, OptionError, listing
from fsel.io.read import Data
from fsel.io.table import DataTable
from fsel.options.declaration import Options

Rivals = Mapping[str, ModelLike] | Iterable[ModelLike] | ModelLike

MOST_MODELS = 100


class Candidates(NamedTuple):
    """Models on the same footing, and the one sample that all are fitted to."""

    models: dict[str, CompiledModel]
    sample: Dataset
    notes: list[Diagnostic]


def named_models(models: Rivals) -> dict[str, WrittenModel]:
    """A mapping names its models. Otherwise a file gives its stem, with its folder if two stems are the same."""
    if isinstance(models, Mapping):
        names, given = [str(name) for name in models], list(models.values())
    else:
        several = isinstance(models, Iterable) and not isinstance(models, str)
        names, given = [], list(models) if several else [models]  # type: ignore[arg-type, list-item]
    if len(given) > MOST_MODELS:
        cause = f"There are {len(given):,} models; the limit is {MOST_MODELS}."
        raise OptionError("too-many-models", cause, "Every pair is tested. To search among many, use fsel select.")
    compiled = [WrittenModel.read(model) for model in given]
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
    models: Mapping[str, WrittenModel], data: Data, options: Chosen, fitted: bool = True
) -> tuple[dict[str, CompiledModel], DataTable, Chosen]:
    """Like `WrittenModel.bind`. The data are opened once, and Mplus inputs must agree on them and on the estimator."""
    bound: dict[str, CompiledModel] = {}
    sources: list[tuple[DataTable, Chosen]] = []
    for name, model in models.items():
        model, table, chosen = model.bind(sources[0][0] if sources and data is not None else data, options, fitted)
        bound[name] = model.compiled
        sources.append((table, chosen))
        if (table.name, chosen.subset(DataOptions)) != (sources[0][0].name, sources[0][1].subset(DataOptions)):
            cause = f"{name} and {next(iter(bound))} ask for different data, rows or groups."
            raise OptionError("different-data", cause, "Models can be compared only on the same rows.")
    asked = {
        name: estimator
        for name, (_, chosen) in zip(bound, sources, strict=True)
        if (estimator := chosen.given.get("estimator"))
    }
    if len(set(asked.values())) > 1:
        cause = f"The models ask for different estimators: {listing(f'{e} for {name}' for name, e in asked.items())}."
        raise OptionError("different-estimators", cause, "Choose one for all with --estimator.")
    return (
        bound,
        sources[0][0],
        sources[0][1].over(
            {
                "estimator": next(iter(asked.values()), None),
                "from_mplus": any(model.script for model in models.values()),
            }
        ),
    )


def input_notes(models: Mapping[str, WrittenModel]) -> list[Diagnostic]:
    return [about(name, note) for name, model in models.items() for note in model.input_notes]


def read_candidates(models: Mapping[str, CompiledModel], table: DataTable, options: Options) -> Candidates:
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


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put a model's name in front of any refusal from within."""
    try:
        yield
    except FselError as error:
        raise type(error)(*about(name, error.diagnostic)) from None


def relation_row(relation: Relation) -> dict[str, Any]:
    return {
        "restricted": relation.restricted,
        "general": relation.general,
        "relation": relation.kind,
        "restrictions": list(relation.restrictions),
        "boundary": relation.boundary or None,
    }
