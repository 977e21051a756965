"""The tables of Bayesian criteria and of priors."""

from collections.abc import Sequence

from fsel.render.document import Column, Json, Table, decimals, p_value, share, tabulate
from fsel.render.indices import marked_name

_RULES_SHOWN = 16
_CRITERIA = (
    Column("Model", "name"),
    *(Column(name.upper(), name, decimals(1)) for name in ("bic", "dic", "waic", "looic")),
    Column("SE", "looic_se", decimals(1)),
    Column("Log ML", "log_marginal", decimals(2)),
    Column("MC error", "log_marginal_se", decimals(2)),
    Column("Probability", "probability", share(3)),
    Column("PPP", "ppp", p_value),
)
_NOTE = (
    "The factors are integrated out. BIC is at the posterior means; Log ML = log marginal likelihood, with its Monte "
    "Carlo (MC) error; PPP = posterior predictive p."
)
_LEGEND = (
    "DIC = deviance information criterion; WAIC = widely applicable information criterion; LOOIC = leave-one-out "
    "information criterion, with its SE."
)


def criteria_table(models: Sequence[Json]) -> Table:
    rows = [{**model["measures"], "name": marked_name(model)} for model in models]
    return tabulate(
        "Bayesian Criteria",
        rows,
        _CRITERIA,
        _NOTE + " Probabilities are from equal prior odds." * ("probability" in rows[0]),
        _LEGEND,
    )


def priors_table(rules: Sequence[Json]) -> Table:
    units = "A variable's unit is its sample SD; a factor's is its marker's, or its fixed SD."
    columns = Column("Parameters", "name"), Column("Prior", "prior"), Column("Source", "source")
    return tabulate(
        "Priors", rules, columns, units * any("unit" in rule["prior"] for rule in rules), shown=_RULES_SHOWN
    )
