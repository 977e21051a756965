"""What can be said of models without data."""

from collections.abc import Iterator

from fsel.diagnostics import counted, listing
from fsel.render import wording
from fsel.render.charts import diagrams
from fsel.render.document import Column, Document, Json, Passage, count, parameter_name, tabulate
from fsel.render.relations import relation_in_words


def model_document(model: Json) -> Document:
    size = f"{counted(model['npar'], 'free parameter')} and {model['df']} df"
    sizes = [counted(len(model["observed"]), "observed variable"), counted(len(model["latent"]), "factor")]
    sizes += [counted(model["groups"], "group")] * (model["groups"] > 1)
    columns = (
        Column("Parameter", parameter_name),
        Column("Group", lambda row: row["group"] if model["groups"] > 1 and row["group"] else None, count),
        Column("Status", _status),
        Column("Label", lambda row: row["label"] * (row["op"] != ":=")),
    )
    return Document(
        f"Model: {model['name']}",
        [f"{', '.join(sizes)}; {size}"],
        f"The model is {'' if model['identified'] else 'NOT '}identified.",
        ["With 0 df it reproduces any data, so its fit cannot be tested." * (model["identified"] and not model["df"])],
        [
            *_remedies(model),
            tabulate("Parameters", model["parameters"], columns),
            Passage(
                "Held equal", [" = ".join(f"[{name}]" for name in names) for names in model["equalities"]], listed=True
            ),
            Passage("Constraints", model["constraints"]),
            _formulas(model),
        ],
        list(diagrams(model)),
        f"The model has {size}. By the rank of the Jacobian of its implied moments, computed in {wording.software()}, "
        f"it is {'locally' if model['identified'] else 'not'} identified.",
    )


def relations_document(result: Json) -> Document:
    columns = (
        Column("Model", "name"),
        Column("Free parameters", "npar", count),
        Column("df", "df", count),
        Column("Identified", "identified"),
    )
    details = (
        part._replace(title=f"{model['name']}: {part.title}")
        for model in result["models"]
        for part in (*_remedies(model), _formulas(model))
    )
    pairs = Passage("Pairs", [relation_in_words(pair) for pair in result["pairs"]], listed=True)
    failing = [model["name"] for model in result["models"] if not model["identified"]]
    return Document(
        f"Relations of {counted(len(result['models']), 'model')}",
        verdict=f"NOT identified: {listing(failing)}" if failing else "Every model is identified.",
        parts=[tabulate("Models", result["models"], columns), pairs, *details],
    )


def _remedies(model: Json) -> Iterator[Passage]:
    names = [parameter_name(row) + f" (group {row['group']})" * (model["groups"] > 1) for row in model["unidentified"]]
    yield Passage("No data can tell these parameters apart:", [listing(names, len(names))])
    yield Passage("Adding any one of these lines identifies it:", model["suggestions"], code=True)


def _formulas(model: Json) -> Passage:
    lines = []
    for row in model.get("formulas", ()):
        moment = "mean" if not row["rhs"] else "var" if row["lhs"] == row["rhs"] else "cov"
        names = ", ".join(dict.fromkeys(filter(None, (row["lhs"], row["rhs"]))))
        where = f" in group {row['group']}" * (model["groups"] > 1)
        lines.append(f"{moment}({names}){where} = {row['expression']}")
    return Passage("Implied moments", lines, listed=True)


def _status(row: Json) -> str:
    if row["free"] or row["op"] == ":=":
        return "free" if row["free"] else "defined"
    return "from the data" if row["value"] is None else f"fixed at {row['value']:g}"
