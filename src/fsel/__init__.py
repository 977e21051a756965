"""fsel: compile lavaan-style factor models, fit them, and find out which to believe.

Names are loaded when first used, so that `import fsel` and the command line start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fsel.diagnostics import (
    DataError,
    EstimationError,
    FselError,
    FselWarning,
    IdentificationError,
    ModelError,
    OptionError,
)
from fsel.version import __version__ as __version__

if TYPE_CHECKING:
    from fsel.analyses.check.model import Model, compile
    from fsel.analyses.check.run import Relations, check
    from fsel.analyses.compare.result import Comparison
    from fsel.analyses.compare.run import compare
    from fsel.analyses.convert.run import Conversion, convert
    from fsel.analyses.describe.run import Description, describe
    from fsel.analyses.efa.run import Efa, efa
    from fsel.analyses.explore.run import Exploration, explore
    from fsel.analyses.fit.batch import Batch
    from fsel.analyses.fit.bayes import BayesFit
    from fsel.analyses.fit.result import Fit
    from fsel.analyses.invariance.run import Invariance, invariance
    from fsel.analyses.refine.run import Refinement, refine
    from fsel.analyses.scores.run import Scores, scores
    from fsel.analyses.select.run import Selection, select
    from fsel.analyses.simulate.run import Simulation, simulate

_HOMES = {
    "Batch": "fit.batch",
    "BayesFit": "fit.bayes",
    "Comparison": "compare.result",
    "Conversion": "convert.run",
    "Description": "describe.run",
    "Efa": "efa.run",
    "Exploration": "explore.run",
    "Fit": "fit.result",
    "Invariance": "invariance.run",
    "Model": "check.model",
    "Refinement": "refine.run",
    "Relations": "check.run",
    "Scores": "scores.run",
    "Selection": "select.run",
    "Simulation": "simulate.run",
    "check": "check.run",
    "compare": "compare.run",
    "compile": "check.model",
    "convert": "convert.run",
    "describe": "describe.run",
    "efa": "efa.run",
    "explore": "explore.run",
    "invariance": "invariance.run",
    "refine": "refine.run",
    "scores": "scores.run",
    "select": "select.run",
    "simulate": "simulate.run",
}

__all__ = [
    "Batch",
    "BayesFit",
    "Comparison",
    "Conversion",
    "DataError",
    "Description",
    "Efa",
    "EstimationError",
    "Exploration",
    "Fit",
    "FselError",
    "FselWarning",
    "IdentificationError",
    "Invariance",
    "Model",
    "ModelError",
    "OptionError",
    "Refinement",
    "Relations",
    "Scores",
    "Selection",
    "Simulation",
    "check",
    "compare",
    "compile",
    "convert",
    "describe",
    "efa",
    "explore",
    "invariance",
    "refine",
    "scores",
    "select",
    "simulate",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fsel' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fsel.analyses.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
