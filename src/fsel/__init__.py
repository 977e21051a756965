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

if TYPE_CHECKING:
    from fsel.api.batch import Batch
    from fsel.api.bayes import BayesFit
    from fsel.api.check import Relations, check
    from fsel.api.compare import compare
    from fsel.api.comparison import Comparison
    from fsel.api.convert import Conversion, convert
    from fsel.api.describe import Description, describe
    from fsel.api.efa import Efa, efa
    from fsel.api.explore import Exploration, explore
    from fsel.api.fit import Fit
    from fsel.api.invariance import Invariance, invariance
    from fsel.api.model import Model, compile
    from fsel.api.refine import Refinement, refine
    from fsel.api.scores import Scores, scores
    from fsel.api.select import Selection, select
    from fsel.api.simulate import Simulation, simulate

__version__ = "0.1.0"

_HOMES = {
    "Batch": "batch",
    "BayesFit": "bayes",
    "Comparison": "comparison",
    "Conversion": "convert",
    "Description": "describe",
    "Efa": "efa",
    "Exploration": "explore",
    "Fit": "fit",
    "Invariance": "invariance",
    "Model": "model",
    "Refinement": "refine",
    "Relations": "check",
    "Scores": "scores",
    "Selection": "select",
    "Simulation": "simulate",
    "check": "check",
    "compare": "compare",
    "compile": "model",
    "convert": "convert",
    "describe": "describe",
    "efa": "efa",
    "explore": "explore",
    "invariance": "invariance",
    "refine": "refine",
    "scores": "scores",
    "select": "select",
    "simulate": "simulate",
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
    globals()[name] = getattr(import_module(f"fsel.api.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
