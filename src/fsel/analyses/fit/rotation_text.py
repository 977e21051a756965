"""The loadings of exploratory blocks, as matrices."""

from collections.abc import Iterator

from fsel.analyses.check.text import Json
from fsel.render.sample import group_suffix
from fsel.render.text import number, paragraph, section, table

_SIDE_BY_SIDE = 6


def rotation_sections(fit: Json) -> Iterator[str]:
    loadings = {(row["lhs"], row["rhs"], row["group"]): row for row in fit["parameters"] if row["op"] == "=~"}
    for block in fit.get("rotations", ()):
        factors, tables = block["factors"], []
        for first in range(0, len(factors), _SIDE_BY_SIDE):
            shown = factors[first : first + _SIDE_BY_SIDE]
            rows = [[y, *(_loading(loadings[f, y, block["group"]]) for f in shown)] for y in block["items"]]
            tables.append(table(["", *(f"{factor} " for factor in shown)], rows))
        kind = "orthogonal" if block["orthogonal"] else "oblique"
        epsilon = f", ε = {block['epsilon']:g}" if block["epsilon"] else ""
        weights = "with Kaiser's" if block["rotation"] == "varimax" else "without"
        note = f"Rotation: {kind} {block['rotation']}{epsilon}, {weights} row weights. * marks p < .05."
        title = f"Standardized loadings of the block {block['name']}{group_suffix(fit['data'], block['group'])}"
        yield section(title, "\n\n".join(tables), paragraph(note))


def _loading(row: Json) -> str:
    return number(row["std_all"]) + ("*" if row["pvalue"] is not None and row["pvalue"] < 0.05 else " ")
