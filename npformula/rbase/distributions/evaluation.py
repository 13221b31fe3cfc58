"""What the d, p and q functions share: reading the arguments, asking SciPy, and shaping the answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy

from npformula.conditions import ArgumentError, flag, warn
from npformula.core.arrays import Floats, map_threads
from npformula.core.polynomial_table import PolynomialTable
from npformula.printing.numbers import UNDEFINED
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, Table, Vector

_FEW_VALUES = 100
_WORTH_A_TABLE = 200_000  # values; at half as many, making one can cost what it saves
_CHUNK = 30_000  # with SciPy's many scratch arrays, this many values stay in cache
# The laws for which SciPy sums a series or seeks a root for each value, by the name of the function's first argument.
_TABULATED = dict.fromkeys("pq", ("t", "nct", "chi2", "ncx2", "f", "ncf", "gamma")) | {"x": ("t", "nct", "ncx2", "ncf")}


class Distribution:
    """One of ``scipy.stats``' distributions, with its parameters under SciPy's names."""

    def __init__(self, name: str, **parameters: Any) -> None:
        self._law, self._parameters = getattr(scipy.stats, name), parameters
        self._discrete = hasattr(self._law, "pmf")

    @np.errstate(all="ignore")
    def density(self, x: Any, log: bool) -> Any:
        method = "log" * flag("log", log) + ("pmf" if self._discrete else "pdf")
        given = self._read(x, "x")
        if self._discrete and (given.values > np.floor(given.values)).any():
            warn("non-integer x, whose probability is 0")
        return given.answer(self._at(given, getattr(self._law, method)))

    @np.errstate(all="ignore")
    def probability(self, q: Any, lower_tail: bool, log_p: bool) -> Any:
        method = "log" * flag("log_p", log_p) + ("cdf" if flag("lower_tail", lower_tail) else "sf")
        given = self._read(q, "q")
        found = self._at(given, getattr(self._law, method))
        return given.answer(np.minimum(found, 1.0, out=found))  # a table's rounding could pass 1

    @np.errstate(all="ignore")
    def quantile(self, p: Any, lower_tail: bool, log_p: bool) -> Any:
        given = self._read(p, "p")
        near, far = (self._law.ppf, self._law.isf)[:: 1 if flag("lower_tail", lower_tail) else -1]
        if not flag("log_p", log_p):
            found = self._counts_reaching(given) if self._discrete and lower_tail else given.through(near)
        elif self._law.name == "norm":
            standard = scipy.special.ndtri_exp(given.values) * (1 if lower_tail else -1)
            location, scale = given.parameters["loc"], given.parameters["scale"]
            found = np.where(scale > 0, location + scale * standard, np.nan)
        else:
            small, rest = np.exp(given.values), -np.expm1(given.values)
            found = np.where(small < 0.5, near(small, **given.parameters), far(rest, **given.parameters))
        # SciPy puts the lowest quantile of a count one below its range.
        return given.answer(np.maximum(found, 0) if self._discrete else found)

    def _at(self, given: _Arguments, function: Callable[..., Floats]) -> Floats:
        """Evaluate a density or a distribution function; for one law of counts, only once for each count."""
        counts = given.values
        if self._discrete and given.is_one_law and counts.min() >= 0 and counts.max() < counts.size / 2:
            whole = counts.astype(np.intp)
            if (whole == counts).all():
                return function(np.arange(whole.max() + 1), **given.parameters).take(whole)
        return given.through(function)

    def _counts_reaching(self, given: _Arguments) -> Floats:
        """Return the quantiles of a count; for one law, by looking them up in its distribution function."""
        shares = given.values
        if given.is_one_law and shares.min() > 0 and shares.max() < 1:
            low, high = self._law.ppf([shares.min(), shares.max()], **given.parameters)
            if high - low < shares.size:
                return np.asarray(
                    low + np.searchsorted(self._law.cdf(np.arange(low, high), **given.parameters), shares)
                )
        return given.through(self._law.ppf)

    def _read(self, first: Any, name: str) -> _Arguments:
        given = [(name, first), *self._parameters.items()]
        arrays = [read_numbers(value, key) for key, value in given]
        longest = max(
            zip(arrays, (value for _, value in given), strict=True), key=lambda pair: (not pair[0].size, pair[0].size)
        )
        values, *others = (_recycled(array, longest[0].shape) for array in arrays)
        parameters = dict(zip(self._parameters, others, strict=True))
        if self._discrete and name != "p":
            values = _snapped(values)
        if "n" in parameters:
            parameters["n"] = _snapped(parameters["n"])
        return _Arguments(values, parameters, longest[1], self._law.name in _TABULATED[name])


@dataclass(frozen=True, repr=False, eq=False)
class _Arguments:
    """Arguments recycled to one shape. The answer takes its form from `model`, the first of the longest."""

    values: Floats
    parameters: dict[str, Floats]
    model: Any
    is_costly: bool

    @property
    def is_one_law(self) -> bool:
        """Whether there are many values, all with the same parameters."""
        return self.values.size > _FEW_VALUES and all(each.size == 1 for each in self.parameters.values())

    def through(self, function: Callable[..., Floats]) -> Floats:
        """Apply one of SciPy's methods to the values."""
        arguments = [self.values, *self.parameters.values()]
        longest = max(arguments, key=np.size)
        if longest.size < 2 * _CHUNK:
            return function(self.values, **self.parameters)
        found, arguments = np.empty(longest.size), [each.ravel() for each in arguments]
        table = None
        if self.is_costly and self.is_one_law and longest.size >= _WORTH_A_TABLE:
            table = PolynomialTable(partial(function, **self.parameters), arguments[0])

        def fill(start: int) -> None:
            chunk = slice(start, start + _CHUNK)
            values, *others = (each if each.size == 1 else each[chunk] for each in arguments)
            parameters = dict(zip(self.parameters, others, strict=True))
            found[chunk] = function(values, **parameters) if table is None else table(values)

        map_threads(fill, range(0, len(found), _CHUNK))
        return found.reshape(longest.shape)

    def answer(self, found: Floats) -> Any:
        undefined = np.isnan(found)
        for argument in (self.values, *self.parameters.values()) if undefined.any() else ():
            undefined &= ~np.isnan(argument)
        if undefined.any():
            warn("NaNs produced: an argument is out of range")
            found = np.where(undefined, UNDEFINED, found)
        if isinstance(self.model, pd.DataFrame):
            return Table(found, index=self.model.index, columns=self.model.columns)
        if isinstance(self.model, pd.Series):
            return Vector(found, index=self.model.index)
        return Array(found) if np.ndim(self.model) else float(found.item())


def _recycled(array: Floats, shape: tuple[int, ...]) -> Floats:
    return array.ravel() if array.size == 1 else array if array.shape == shape else np.resize(array, shape)


def _snapped(counts: Floats) -> Floats:
    """As in R, a count that is whole but for rounding, such as ``0.1 * 3 * 10``, is whole."""
    whole = np.rint(counts)
    return np.where(np.abs(counts - whole) <= 1e-7, whole, counts)


def gamma_scale(rate: Any, scale: Any) -> Any:
    """Return the scale that R's pair of arguments `rate` and `scale` stands for."""
    if rate is None:
        return 1.0 if scale is None else scale
    if scale is not None:
        raise ArgumentError("give 'rate' or 'scale', but not both")
    with np.errstate(divide="ignore"):
        return (1 / read_numbers(rate, "rate")).reshape(np.shape(rate))
