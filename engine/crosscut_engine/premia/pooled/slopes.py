"""The linear part: a Bayesian regression that knows how noisy each direction's monthly returns are.

Assets share shocks, so a slope's error depends on the number of months far more than on the number of rows. Each
month's moments are one observation. A linear model's Jacobian is its slopes, so the prior is an L2 penalty on it.
"""

import numpy as np
from scipy.linalg import eigh, solve_triangular
from scipy.special import softmax

from crosscut_engine.arrays import Floats
from crosscut_engine.networks.training import Tick
from crosscut_engine.premia.pooled.pool import Pool, effective_months

RIDGE = 1e-3
# The share of the moments' covariance that is taken to be that of independent assets.
INDEPENDENT_SHARE = 0.3
# The priors that are weighed: a score's variance, beside that of a mean slope's error, and a history's beside that.
PRIOR_SCALES = np.geomspace(1e-3, 30, 12)
HISTORY_SCALES = (0.03, 0.3, 1, 3)
# A multiplier of zero is taken as this, which leaves no penalty to speak of.
LEAST_MULTIPLIER = 1e-4


class Slopes:
    def __init__(self, pool: Pool, tick: Tick) -> None:
        self.pool = pool
        self.moments = np.zeros((len(pool.months), pool.inputs))
        self.gram = np.zeros((pool.inputs, pool.inputs))
        for at, (month, places) in enumerate(zip(pool.months, pool.places, strict=True)):
            self.moments[at, places] = month.moments
            cells = slice(None) if len(places) == pool.inputs else np.ix_(places, places)
            self.gram[cells] += pool.weights[at] * month.gram
        self._noise = self._noise_of_mean()
        self._prior = self._likely_prior(tick) / pool.multipliers.clip(LEAST_MULTIPLIER)
        self._signal = (self.gram * self._prior) @ self.gram

    def from_first(self, months: int) -> Floats:
        """The slopes (inputs,) that the window's first `months` give."""
        weights = self.pool.weights[:months] / self.pool.weights[:months].sum()
        return self.solve(weights @ self.moments[:months], effective_months(weights))

    def solve(self, moments: Floats, months: float) -> Floats:
        """The posterior mean, given mean `moments` (..., inputs) that are worth that many months."""
        noise = self._noise * effective_months(self.pool.weights) / months
        return np.linalg.solve(self._signal + noise, moments.T).T @ self.gram * self._prior

    def _noise_of_mean(self) -> Floats:
        """The covariance of the mean moments. Few months cannot measure it, so it is drawn towards the Gram matrix."""
        weights, inputs = self.pool.weights, self.pool.inputs
        months = effective_months(weights)
        scatter = (self.moments - weights @ self.moments) * weights[:, None]
        measured = scatter.T @ scatter * months / (months - 1)
        gram = self.gram + RIDGE * np.eye(inputs)
        # Returns that the inputs explain exactly would leave no noise, and nothing to invert.
        least = 1e-6 * (weights @ self.pool.variances) / self.pool.assets.sum()
        typical = max(np.trace(np.linalg.solve(gram, measured)) / inputs, least)
        trust = months / (months + inputs)
        blended = trust * measured + (1 - trust) * typical * gram
        return (1 - INDEPENDENT_SHARE) * blended + INDEPENDENT_SHARE * gram * np.trace(blended) / np.trace(gram)

    def _likely_prior(self, tick: Tick) -> Floats:
        """Each slope's prior variance: the mean of a grid of them, weighted by their marginal likelihoods."""
        pool = self.pool
        root = np.linalg.cholesky(self._noise)
        design = solve_triangular(root, self.gram, lower=True)
        observed = solve_triangular(root, pool.weights @ self.moments, lower=True)
        information, pull = design.T @ design, observed @ design
        scales = PRIOR_SCALES * np.trace(self._noise) / np.trace(self.gram)
        is_history = np.arange(pool.inputs) >= pool.characteristics

        priors, likelihoods = [], []
        for history_scale in HISTORY_SCALES if is_history.any() else (1,):
            tick()
            shape = np.where(is_history, history_scale, 1.0)
            values, vectors = eigh(information * np.sqrt(np.outer(shape, shape)), driver="evd")
            values, rotated = values.clip(0), (pull * np.sqrt(shape)) @ vectors
            for scale in scales:
                priors.append(scale * shape)
                likelihoods.append((np.square(rotated) / (values + 1 / scale) - np.log1p(scale * values)).sum() / 2)
        return softmax(likelihoods) @ np.array(priors)
