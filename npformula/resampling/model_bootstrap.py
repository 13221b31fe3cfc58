"""car's ``Boot``."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, FitError, choose, whole_number
from npformula.core.arrays import Floats, Integers, one_blas_thread
from npformula.fits.call import Call, call_text
from npformula.fits.fit import Fit
from npformula.fits.parametric import Parametric
from npformula.formulas.parser import parse_formula
from npformula.formulas.terms import updated_formula
from npformula.rbase.containers import Array
from npformula.resampling.jobs import run_tasks
from npformula.resampling.outcomes import checked_fit
from npformula.resampling.refits import Reweigher, batched, is_plain_least_squares
from npformula.resampling.replicates import Bootstrap
from npformula.resampling.resamples import Strata, row_counts
from npformula.resampling.splits import row_codes
from npformula.resampling.statistic import Outcome, Statistic, checked_replicates, read_statistics, statistic_names

_RESPONSE = ".response"
_WHOLE_LEVERAGE = 1 - 1e-10


def Boot(
    fit: Fit,
    f: Callable[[Any], Any] | None = None,
    labels: Any = None,
    R: int = 999,
    method: str = "case",
    *,
    strata: Any = None,
    n_jobs: int | None = None,
) -> Bootstrap:
    """Bootstrap a fitted model, with the samples of car's ``Boot``. The result has `summary`, `confint` and `vcov`.

    A sample that loses rank, or whose fit fails, is NA, and is counted in `failed` and in a warning.

    Parameters
    ----------
    f : a function of a fit that gives the statistics; by default `coef`.
    labels : their names.
    R : the number of samples.
    method : ``"case"`` resamples the rows. ``"residual"`` adds resampled residuals, corrected for leverage, to the
        fitted values of a least-squares fit or a smoother.
    strata : a vector, or a column's name, within whose values the rows are resampled.
    n_jobs : how many of joblib's workers to use; -1 for all.

    Examples
    --------
    >>> set_seed(1)
    >>> Boot(lm("dist ~ speed", data("cars")), R=99).summary()
    <BLANKLINE>
    Number of bootstrap replications R = 99
                original  bootBias  bootSE bootMed
    (Intercept) -17.5791  0.676095 5.53277 -16.710
    speed         3.9324 -0.060252 0.37828   3.852
    """
    rows, R = checked_fit(fit, "Boot").frame.rows.count, whole_number("R", R, 1)
    method = choose("method", "residual" if method == "residuals" else method, ["case", "residual"])
    if f is not None and not callable(f):
        raise ArgumentError("'f' must be a function of a fit; give the number of samples by name, as R=")
    if f is None and not hasattr(fit, "coef"):
        raise fit.not_applicable("Boot without 'f'", "it has no coefficients; give a function of the fit")
    call = call_text("Boot", object=fit, f=f, R=R, method=None if method == "case" else method, strata=strata)
    is_coef = f is None or (getattr(f, "__name__", "") == "coef" and f.__module__.startswith("npformula."))
    sampler = (_Cases if method == "case" else _Residuals.of)(fit, None if is_coef else f)
    value = sampler.value(fit)
    original = read_statistics(value)
    names = _names(labels, len(original)) or statistic_names(value) or [f"V{at + 1}" for at in range(len(original))]
    layers = Strata(np.zeros(rows, dtype=np.intp) if strata is None else row_codes(fit, strata, "strata"))
    is_linear = is_coef and method == "case" and is_plain_least_squares(fit)
    deletion_changes = functools.partial(_deletion_changes, fit) if is_linear else None
    samples, measure = layers.draw(R), Statistic(sampler.refitted_value, "i", layers, deletion_changes)
    quick = Reweigher.of(fit) if is_coef else None
    if quick is None:
        outcomes = run_tasks(measure.outcomes, lambda: samples, R, "replicate", n_jobs)
    else:
        work = functools.partial(_coefficients, sampler, quick, measure)
        outcomes = run_tasks(work, lambda: samples, R, "replicate", n_jobs, range(0, R, quick.batch_size))
    t, failed = checked_replicates(outcomes, original)
    kept = samples if rows // 2 < R else None
    return Bootstrap(original, Array(t), failed, names, "ordinary", strata is not None, call, measure, kept)


@dataclass(frozen=True, repr=False, eq=False)
class _Cases:
    """Refits to a sample of the rows. As in R, terms such as ``poly`` keep what they learnt from all the rows."""

    fit: Any
    function: Callable[[Any], Any] | None

    def value(self, fit: Any) -> Any:
        return fit.coef() if self.function is None else self.function(fit)

    def call_for(self, sample: Integers) -> Call:
        call: Call = self.fit.call
        return replace(call, arguments=call.arguments | {"subset": self.fit.frame.rows.positions[sample]})

    def refitted_value(self, sample: Integers) -> Any:
        refit = self.call_for(sample).run()
        if isinstance(refit, Parametric) and refit.rank != self.fit.rank:
            raise FitError(f"the sample determines {refit.rank} of the {self.fit.rank} parameters")
        if isinstance(refit, Parametric) and not getattr(refit, "converged", True):
            raise FitError("the fit did not converge")
        return self.value(refit)

    def changes(self, quick: Reweigher, samples: Integers) -> Floats:
        return quick.changes(row_counts(samples))


@dataclass(frozen=True, repr=False, eq=False)
class _Residuals(_Cases):
    """Davison and Hinkley (1997), algorithm 6.3."""

    residuals: Floats
    scales: Floats  # each row's error over an error of unit weight

    @classmethod
    def of(cls, fit: Any, function: Callable[[Any], Any] | None) -> _Residuals:
        if not (hasattr(type(fit), "leverages") and getattr(fit, "is_least_squares", True)):
            raise fit.not_applicable("method='residual'", "its errors are not exchangeable; use method='case'")
        weights = np.ones(fit.frame.rows.count) if fit.frame.weights is None else fit.frame.weights
        if not weights.all():
            raise fit.not_applicable("method='residual'", "rows of weight zero have no residual; use subset=")
        # A row that is fitted exactly, whatever its response, tells nothing of the errors.
        spare = np.where(fit.leverages < _WHOLE_LEVERAGE, 1 - fit.leverages, np.inf)
        residuals = (fit.observed() - fit.response_at(fit.frame)) * np.sqrt(weights / spare)
        return cls(fit, function, residuals - residuals.mean(), weights**-0.5)

    @cached_property
    def _call(self) -> Call:
        formula = updated_formula(self.fit.frame.terms.tree, parse_formula(f"{_RESPONSE} ~ ."))
        return replace(self.fit.call, formula=formula)  # type: ignore[no-any-return]

    def call_for(self, sample: Integers) -> Call:
        fit = self.fit
        response = np.full(fit.call.environment.size, np.nan)
        response[fit.frame.rows.positions] = fit.response_at(fit.frame) + self.scales * self.residuals[sample]
        return self._call.with_variables(**{_RESPONSE: response})

    def changes(self, quick: Reweigher, samples: Integers) -> Floats:
        return np.asarray((self.residuals[samples] / self.scales) @ quick.white)


def _coefficients(
    sampler: _Cases, quick: Reweigher, measure: Statistic, drawn: Iterable[Integers]
) -> Iterator[Outcome]:
    for samples in map(np.array, batched(drawn, quick.batch_size)):
        with one_blas_thread(samples.size):
            changes = sampler.changes(quick, samples)
        coefficients = quick.fit.parameters + changes @ quick.fit.basis.root.T
        for fresh, found, sample in zip(np.isnan(changes[:, 0]), coefficients, samples, strict=True):
            yield measure.outcome(sample.astype(np.intp)) if fresh else found


def _deletion_changes(fit: Any) -> Floats:
    """Return how the coefficients change without each row; NaN for a row that one of them rests on."""
    changes = np.full((fit.design.rows, len(fit.parameters)), np.nan)
    changes[:, fit.basis.kept] = np.where(fit.leverages[:, None] < _WHOLE_LEVERAGE, -fit.deletion.dfbeta(), np.nan)
    return changes


def _names(labels: Any, count: int) -> list[str] | None:
    names = None if labels is None else [str(label) for label in np.ravel(labels)]
    if names is not None and len(names) != count:
        raise ArgumentError(f"'labels' has {len(names)} names for {count} statistics")
    return names
