"""The Durbin-Watson test, with bootstrapped p-values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, flag, whole_number
from npformula.core.arrays import Floats
from npformula.core.projection import Projection
from npformula.fits.fit import Fit
from npformula.inference.checks import linear_fit, require_error_variance
from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import format_numbers
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, Printable, Table
from npformula.rbase.random import stream

_RELATIONS = {"two.sided": "!=", "positive": ">", "negative": "<"}
_BATCH_CELLS = 250_000
_FEWEST_IN_BATCH = 8  # so that the design is not read from memory anew for each replicate


@dataclass(frozen=True, repr=False)
class DurbinWatsonTest(Printable):
    """For each lag, the autocorrelation `r`, the statistic `dw` and, if it was simulated, `p`."""

    r: Array
    dw: Array
    p: Array | None
    alternative: str

    def as_data_frame(self) -> Table:
        columns = {"lag": np.arange(len(self.r)) + 1, "Autocorrelation": self.r, "D-W Statistic": self.dw}
        return Table(columns | ({} if self.p is None else {"p-value": self.p}))

    def tidy_columns(self) -> dict[str, Any]:
        return {
            "statistic": self.dw,
            "p.value": self.dw * np.nan if self.p is None else self.p,
            "autocorrelation": self.r,
            "method": ["Durbin-Watson Test"] * len(self.r),
            "alternative": [self.alternative] * len(self.r),
        }

    def r_text(self, digits: int | None = None) -> str:
        table = self.as_data_frame()
        columns = [format_numbers(column, digits) for _, column in table.items()]
        rho = "rho[lag]" if len(table) > 1 else "rho"
        body = layout_matrix(columns, [""] * len(table), list(table.columns))
        return f"{body}\n Alternative hypothesis: {rho} {_RELATIONS[self.alternative]} 0"


def durbin_watson_test(
    fit: Any,
    /,
    max_lag: int = 1,
    *,
    simulate: bool = True,
    reps: int = 1000,
    method: str = "resample",
    alternative: str = "two.sided",
) -> Any:
    """Test the residuals, in the order of the rows, for autocorrelation, as car's ``durbinWatsonTest`` does.

    Parameters
    ----------
    fit : from `lm` or `glm`; or a vector of residuals, for which only the statistics are returned.
    max_lag : the lags run from 1 to this.
    simulate, reps : whether to bootstrap p-values, and with how many samples. After `set_seed` they are R's.
    method : draw the errors from the residuals (``"resample"``) or from a ``"normal"`` distribution.
    alternative : ``"two.sided"`` or, for one lag, ``"positive"`` or ``"negative"``.

    Examples
    --------
    >>> set_seed(1)
    >>> durbin_watson_test(lm("prestige ~ income + type", data("Duncan")))
     lag Autocorrelation D-W Statistic p-value
       1       0.2003046      1.598426   0.124
     Alternative hypothesis: rho != 0
    """
    method, alternative = (
        choose("method", method, ["resample", "normal"]),
        choose("alternative", alternative, _RELATIONS),
    )
    if not isinstance(fit, Fit):
        residuals = read_numbers(fit, "the residuals")
        if residuals.ndim != 1 or not (np.isfinite(residuals).all() and residuals.any()):
            raise DataError("the residuals must be one vector, with no missing values, and not all zero")
        return Array(_statistics(residuals[None], whole_number("max_lag", max_lag, 1, len(residuals) - 1))[0])
    fit = linear_fit(fit, "durbin_watson_test")
    require_error_variance(fit, "durbin_watson_test", always=True)
    residuals = fit.residual_values("deviance")[fit.design.row_weights > 0]
    lags = whole_number("max_lag", max_lag, 1, len(residuals) - 1)
    if lags > 1 and alternative != "two.sided":
        raise ArgumentError("a one-sided 'alternative' needs max_lag=1")
    correlations = np.array([residuals[lag:] @ residuals[:-lag] for lag in range(1, lags + 1)]) / (
        residuals @ residuals
    )
    observed, p = _statistics(residuals[None], lags)[0], None
    if flag("simulate", simulate):
        projection = Projection(fit.design.matrix, fit.working_weights, fit.basis)
        below = _share_below(observed, residuals, projection, whole_number("reps", reps, 1), method)
        p = Array({"positive": below, "negative": 1 - below}.get(alternative, 2 * np.minimum(below, 1 - below)))
    return DurbinWatsonTest(Array(correlations), Array(observed), p, alternative)


def _statistics(residuals: Floats, lags: int) -> Floats:
    """Return the (samples, lags) statistics of (samples, rows) residuals."""
    sums = np.empty((len(residuals), lags))
    for lag in range(1, lags + 1):
        steps = residuals[:, lag:] - residuals[:, :-lag]
        sums[:, lag - 1] = np.einsum("ij,ij->i", steps, steps)
    with np.errstate(all="ignore"):
        return sums / np.einsum("ij,ij->i", residuals, residuals)[:, None]


def _share_below(observed: Floats, residuals: Floats, projection: Projection, reps: int, method: str) -> Floats:
    """Return how often independent errors give a smaller statistic. Their scale, and the fitted values, cancel."""
    rows, below = len(residuals), np.zeros(len(observed))
    batch = max(_FEWEST_IN_BATCH, _BATCH_CELLS // rows)
    for start in range(0, reps, batch):
        count = rows * min(batch, reps - start)
        errors = stream.normals(count) if method == "normal" else residuals[stream.integers(rows, count)]
        below += (_statistics(projection.residuals(errors.reshape(-1, rows)), len(observed)) < observed).sum(axis=0)
    return below / reps
