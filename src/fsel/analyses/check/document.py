"""A model without data."""

from fsel.analyses.check.text import Json, parameter_name
from fsel.diagnostics import counted, listing
from fsel.render import wording
from fsel.render.charts import diagrams
from fsel.render.document import Column, Document, count, tabulate


def paper(model: Json) -> Document:
    size = f"{counted(model['npar'], 'free parameter')} and {model['df']} df"
    state = "identified" if model["identified"] else "not identified"
    variables = f"{counted(len(model['observed']), 'observed variable')}, {counted(len(model['latent']), 'factor')}"
    entangled = listing(map(parameter_name, model["unidentified"]), 40)
    findings = [
        f"It has {variables}, {size}.",
        f"No data can tell these parameters apart: {entangled}." * bool(entangled),
        f"Adding any one of these identifies it: {'; '.join(model['suggestions'])}" * bool(model["suggestions"]),
    ]
    columns = (
        Column("Parameter", parameter_name),
        Column("Group", lambda row: row["group"] if model["groups"] > 1 and row["group"] else None, count),
        Column("Free", "free"),
        Column("Fixed at", "value", count),
        Column("Label", "label"),
    )
    return Document(
        f"Model: {model['name']}",
        f"The model is {state}",
        findings,
        [tabulate("Parameters", model["parameters"], columns)],
        list(diagrams(model)),
        f"The model has {size}. By the rank of the Jacobian of its implied moments, computed in {wording.software()}, "
        f"it is {'locally ' * model['identified']}{state}.",
    )
