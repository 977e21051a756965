"""The report of `fsel check`."""

from collections.abc import Mapping
from typing import Any

from fsel.compiler.table import formula_text
from fsel.diagnostics import counted, listing
from fsel.render.text import page, paragraph, printable, section, table

Json = Mapping[str, Any]


def parameter_name(row: Json) -> str:
    return f"{row['lhs']} := {row['rhs']}" if row["op"] == ":=" else formula_text(row["lhs"], row["op"], row["rhs"])


def check_report(model: Json) -> str:
    parts = [counted(len(model["observed"]), "observed variable"), counted(len(model["latent"]), "factor")]
    parts += [counted(model["groups"], "group")] * (model["groups"] > 1)
    equal = (paragraph(" = ".join(f"[{name}]" for name in names), "    ", "  ") for names in model["equalities"])
    return page(
        paragraph(
            f"{model['name']}: {', '.join(parts)}; {counted(model['npar'], 'free parameter')}, {model['df']} df", ""
        ),
        _verdict(model),
        section("Parameters", _parameters(model)),
        section("Held equal", *equal),
        section("Constraints", *map(paragraph, model["constraints"])),
        section("Implied moments", *(_formula(row, model["groups"]) for row in model.get("formulas", ()))),
    )


def rivals_report(result: Json) -> str:
    models = result["models"]
    rows = [[m["name"], str(m["npar"]), str(m["df"]), "yes" if m["identified"] else "NO"] for m in models]
    return page(
        section("Models", table(["", "free parameters", "df", "identified"], rows)),
        section("Pairs", *(paragraph(relation_in_words(pair), "    ", "  ") for pair in result["pairs"])),
        *(check_report(model) for model in models if "formulas" in model or not model["identified"]),
    )


def relation_in_words(pair: Json) -> str:
    restricted, general = pair["restricted"], pair["general"]
    if pair["relation"] == "equivalent":
        return f"{restricted} and {general} are equivalent: data cannot separate them."
    if pair["relation"] == "non-nested":
        return f"{restricted} and {general} are not nested: no χ² difference test applies."
    if pair["relation"] == "boundary":
        text = (
            f"{restricted} is nested in {general} on a boundary ({pair['boundary']}), so the χ² table does not apply."
        )
    else:
        text = f"{restricted} is nested in {general}{'' if pair['restrictions'] else ' in its moments only'}."
    return text + (f" Restrictions: {listing(pair['restrictions'], 6)}." if pair["restrictions"] else "")


def _verdict(model: Json) -> str:
    if model["identified"]:
        testable = "" if model["df"] else " With 0 df it reproduces any data, so its fit cannot be tested."
        return paragraph(f"The model is identified.{testable}", "")
    grouped = model["groups"] > 1
    names = [parameter_name(row) + f" (group {row['group']})" * grouped for row in model["unidentified"]]
    return page(
        section(
            "The model is NOT identified. No data can tell these parameters apart:",
            paragraph(listing(names, most=len(names))),
        ),
        section("Adding any one of these lines identifies it:", *(f"  {printable(s)}" for s in model["suggestions"])),
    )


def _parameters(model: Json) -> str:
    grouped = model["groups"] > 1
    rows = [
        [parameter_name(row), *[str(row["group"] or "")] * grouped, _status(row), row["label"] * (row["op"] != ":=")]
        for row in model["parameters"]
    ]
    labelled = any(row[-1] for row in rows)
    return table(["", *["group"] * grouped, "status", "label" * labelled], rows, left=4)


def _status(row: Json) -> str:
    if row["free"] or row["op"] == ":=":
        return "free" if row["free"] else "defined"
    return "from the data" if row["value"] is None else f"fixed at {row['value']:g}"


def _formula(row: Json, groups: int) -> str:
    moment = "mean" if not row["rhs"] else "var" if row["lhs"] == row["rhs"] else "cov"
    names = ", ".join(dict.fromkeys(filter(None, (row["lhs"], row["rhs"]))))
    where = f" in group {row['group']}" * (groups > 1)
    return paragraph(f"{moment}({names}){where} = {row['expression']}", "      ", "  ")
