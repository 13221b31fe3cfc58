"""The summary of a contingency table: Pearson's test that all its dimensions are independent."""

from __future__ import annotations

import functools

import numpy as np
import scipy

from npformula.printing.numbers import format_number, format_p_values, mark_undefined, zap_small
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Printable
from npformula.rbase.tables import Grid

_LEAST_EXPECTED = 5


class TableSummary(Printable):
    """Has `n_vars` and `n_cases`; with two or more dimensions, `statistic`, `parameter`, `p_value` and `approx_ok`."""

    def __init__(self, grid: Grid) -> None:
        counts = grid.values
        self.n_vars, self.n_cases = counts.ndim, counts.sum().item()
        if counts.ndim < 2:
            return
        with np.errstate(all="ignore"):
            every = set(range(counts.ndim))
            shares = [counts.sum(axis=tuple(every - {axis})) / np.float64(self.n_cases) for axis in sorted(every)]
            expected = self.n_cases * functools.reduce(np.multiply.outer, shares)
            self.statistic = float(mark_undefined((np.square(counts - expected) / expected).sum()))
        self.parameter = counts.size - 1 - sum(size - 1 for size in counts.shape)
        self.p_value = float(scipy.special.chdtrc(self.parameter, self.statistic)) if self.parameter else np.nan
        self.approx_ok = bool((expected >= _LEAST_EXPECTED).all())

    def r_text(self, digits: int | None = None) -> str:
        lines = [f"Number of cases in table: {format_number(self.n_cases)} ", f"Number of factors: {self.n_vars} "]
        if self.n_vars > 1:
            digits = model_digits(digits)
            statistic = format_number(zap_small(self.statistic, digits), 15)
            p_value = format_p_values(self.p_value, digits, smallest=0)[0]
            lines += [
                "Test for independence of all factors:",
                f"\tChisq = {statistic}, df = {self.parameter}, p-value = {p_value}",
                *["\tChi-squared approximation may be incorrect"] * (not self.approx_ok),
            ]
        return "\n".join(lines)
