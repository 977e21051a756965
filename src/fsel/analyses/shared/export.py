"""Results as JSON's own types, and as DataFrames."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_PLAIN = frozenset([str, int, bool, type(None)])


def plain(value: Any) -> Any:
    """Records, arrays and NumPy scalars as JSON's own types, with None for an undefined number."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value, None).tolist()  # type: ignore[call-overload]
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Columns of equal length as JSON rows."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*map(plain, columns.values()), strict=True)]


def frame(data: Any, **options: Any) -> "pd.DataFrame":
    """pandas is imported only here, when a caller first asks for a DataFrame."""
    import pandas as pd

    return pd.DataFrame(data, **options)
