"""The populations and candidates of a study file, compiled for each cell."""

import hashlib
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from fsel.analyses.shared.population import Population, checked, complete
from fsel.analyses.simulate.sections import Section
from fsel.compiler.model import CompiledModel, compile_model
from fsel.compiler.options import ModelOptions
from fsel.compiler.remedies import identify
from fsel.data.options import DataOptions
from fsel.data.reading import read_dataset, variables_of
from fsel.diagnostics import EstimationError, ModelError, OptionError, did_you_mean
from fsel.engine.likelihood import Likelihood
from fsel.engine.search import fit_model
from fsel.io.read import open_table
from fsel.syntax.lavaan import parse
from fsel.syntax.source import file_source, read_bytes, text_source

_PLACEHOLDER = re.compile(r"(-?)\{(\w+)\}")


class Shelf:
    """Finds the models and files that a study names, compiles each once, and remembers what it has read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.digests: dict[str, str] = {}

        self.used: set[str] = set()
        """The placeholders met so far."""
        self._compiled = cache(_compiled)
        self._fitted = cache(_fitted)

    def path(self, name: str) -> Path:
        path = self._folder / name
        if name not in self.digests:
            self.digests[name] = hashlib.sha256(read_bytes(path, OptionError)).hexdigest()

        return path

    def population(self, section: Section, settings: Mapping[str, Any]) -> Population:
        with section.blaming("model", _when(settings)):
            text, name = self._text(section, "model", settings)
            if "data" not in section:
                if "group" in section:
                    raise section.error("group", "it names a column of `data`, and there is none.")
                return complete(self._compiled(text, name, None), section.get("standardized", bool, True))
        if "standardized" in section:
            raise section.error("standardized", "a population that is fitted to data keeps the data's units.")
        with section.blaming("data"):
            return self._fitted(text, name, self.path(section.get("data", str)), section.get("group", str))

    def candidate(self, section: Section, key: str, settings: Mapping[str, Any], groups: int) -> CompiledModel:
        with section.blaming(key, _when(settings)):
            model = self._compiled(*self._text(section, key, settings), groups)
            identify(model).require()
        if model.table.thresholds or any(p.candidate for p in model.table.parameters):
            remedy = 'Use estimator = "wlsmv", or the criterion "ssp", and the study adds them.'
            raise section.error(key, "a candidate has neither ordered items nor ssp() marks.", remedy)
        return model

    def _text(self, section: Section, key: str, settings: Mapping[str, Any]) -> tuple[str, str]:
        """Model text with its placeholders filled in. A value that ends in .fa is a file."""
        text = section.get(key, str)
        if text is None:
            raise section.error(key, "it is missing.", "Give model text, or the name of a .fa file.")
        is_file = text.endswith(".fa") and "~" not in text
        source = file_source(self.path(text)) if is_file else text_source(text, "<its text>")

        def filled(match: re.Match[str]) -> str:
            value = settings.get(match[2])
            if not isinstance(value, int | float):
                remedy = did_you_mean(match[2], settings, f"List its values in the grid: {match[2]} = [0.1, 0.2].")
                raise ModelError("unknown-placeholder", f"The grid has no numbers for {{{match[2]}}}.", remedy)
            self.used.add(match[2])
            return repr(0 - value if match[1] else value)

        return _PLACEHOLDER.sub(filled, source.text), source.name


def _when(settings: Mapping[str, Any]) -> str:
    values = [
        f"{name} = {value}" for name, value in settings.items() if name not in ("population", "distribution", "n")
    ]
    return f" ({', '.join(values)})" if values else ""


def _compiled(text: str, name: str, groups: int | None) -> CompiledModel:
    return compile_model(parse(text_source(text, name)), ModelOptions(groups=groups))


def _fitted(text: str, name: str, data: Path, group: str | None) -> Population:
    model = _compiled(text, name, None)
    sample = read_dataset(open_table(data), variables_of(model), DataOptions(group=group))
    model = model.with_options(meanstructure=True, groups=len(sample.sizes))
    identify(model).require()
    solution = fit_model(model, Likelihood(sample.moments))
    if not solution.converged[0]:
        raise EstimationError("not-converged", "The model's fit to these data did not converge.", "See fsel fit.")
    return checked(Population(model, solution.values[0]))
