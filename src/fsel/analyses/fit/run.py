"""`fsel fit` and `Model.fit`."""

from typing import TYPE_CHECKING

from fsel.analyses.fit.options import EstimationOptions, FitOptions
from fsel.analyses.fit.result import Fit
from fsel.analyses.shared.outputs import claim
from fsel.analyses.shared.prepare import prepare, refuse_idle_rotation
from fsel.analyses.shared.public import Command, public
from fsel.analyses.shared.result import Result
from fsel.analyses.shared.thresholds import as_ordered_if_needed
from fsel.analyses.shared.written import WrittenModel
from fsel.estimators.automatic import chosen_estimator
from fsel.estimators.base import Estimation
from fsel.estimators.registry import estimator_for
from fsel.io.data_files import check_data_target
from fsel.io.read import Data
from fsel.io.table import DataTable

if TYPE_CHECKING:
    from fsel.analyses.fit.bayes import BayesFit


def fit_written(model: WrittenModel, data: Data, options: FitOptions) -> "Fit | BayesFit":
    model, table, options = model.bind(data, options)
    result: Fit | BayesFit
    if estimator_for(model.compiled, options.estimator).samples_posterior:
        from fsel.analyses.fit.bayes import fit_sample

        claim("save_draws", options.save_draws, check_data_target)
        result = fit_sample(model.name, *prepare(model.compiled, table, options), options, options.seed_in_use)
        if options.save_draws is not None:
            result.save_draws(options.save_draws)
    else:
        result = Fit(
            model.name, estimate_written(model, table, options, may_order=not options.cutoffs), options, model.script
        )
    result.diagnostics = tuple(dict.fromkeys((*model.input_notes, *result.diagnostics)))
    return result


def estimate_written(
    model: WrittenModel, table: DataTable, options: EstimationOptions, may_order: bool = False
) -> Estimation:
    refuse_idle_rotation([model.compiled])
    compiled, sample = prepare(model.compiled, table, options)
    model.require_identified(compiled)
    if may_order and (ordered := as_ordered_if_needed([compiled], sample, options)):
        return ordered.estimator.estimate(ordered.models[0], ordered.sample)
    return chosen_estimator(compiled, sample, options).estimate(compiled, sample)


@public(FitOptions)
def fit(model: WrittenModel, data: Data, *, options: FitOptions) -> Result:
    return fit_written(model, data, options)


COMMAND = Command(
    "MODEL [DATA]", FitOptions, lambda model, data, **options: fit(WrittenModel.read(model), data, **options)
)
