"""What a study's conditions and rules are called in tables and plots."""

from collections.abc import Sequence

from fsel.render.document import Json

_NOT_SETTINGS = ("cell", "model", "filled")


def condition(cell: Json, without: Sequence[str] = ("n",)) -> str:
    """'single, heavy, x = 0.2'"""
    settings = ((key, value) for key, value in cell.items() if key not in (*_NOT_SETTINGS, *without))
    return ", ".join(value if isinstance(value, str) else f"{key} = {value:g}" for key, value in settings)


def rule_name(row: Json) -> str:
    if row["rule"] == "threshold":
        return f"{row['criterion']} at {row['cutoff']:g}"
    details = [f"{row['digits']} digits"] * (row["digits"] is not None) + ["ties to simpler"] * (
        row["ties"] == "simpler"
    )
    return f"best {row['criterion']}" + f" ({', '.join(details)})" * bool(details)
