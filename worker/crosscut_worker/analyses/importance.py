import numpy as np
import polars as pl

from crosscut.analyses.schemas import UtilityLoss
from crosscut.problems import ProblemError
from crosscut_engine.policy.interpretation import returns_without
from crosscut_engine.policy.utility import realised_utility
from crosscut_worker.analyses.context import Context, Tables, with_shares
from crosscut_worker.analyses.policies import serving_policies


def analyse(context: Context, request: UtilityLoss) -> Tables:
    monthly = [returns_without(*both, context.spec) for both in serving_policies(context, request.span)]
    if len(monthly) < 2:
        raise ProblemError(422, "A utility needs two months with returns. Choose a longer period.")
    utilities = realised_utility(np.column_stack(monthly), context.spec.utility)
    table = pl.DataFrame(
        {"characteristic": context.names, "utility_loss": utilities[-1] - utilities[:-1]}, nan_to_null=True
    )
    # A characteristic that the policy does better without has no share of the importance.
    return [with_shares(table, pl.col("utility_loss").clip(0))]
