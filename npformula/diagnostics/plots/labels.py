"""Which points a plot names."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, choose, listing, positive_number, whole_number
from npformula.core.arrays import Floats, Integers
from npformula.formulas.frame import Rows
from npformula.graphics import texts
from npformula.graphics.canvas import Axes
from npformula.graphics.looks import POINT_OPTIONS, Pens, is_vector, read_colour
from npformula.graphics.settings import is_on, read_settings
from npformula.graphics.style import INK
from npformula.rbase.labels import match_labels
from npformula.rbase.show import labels_of

MAX_LABELS = 500


class Identifier:
    """Reads car's ``id=``: True, False, or a dict of `n`, `labels`, `method`, `col`, `cex` and `location`.

    A method is "x", "y", "r", "mahal", "none", a score for each row, some rows' names or positions, or a list of these.
    """

    def __init__(self, given: Any, method: Any, rows: Rows) -> None:
        settings = read_settings(
            "id", given, {"method": method, "n": 2, "labels": None, "col": INK, "cex": 1, "location": "avoid"}
        )
        self._look: dict[str, Any] = {
            "colour": read_colour(settings["col"]),
            "scale": positive_number("cex", settings["cex"]),
            "sides": choose("location", settings["location"], ["avoid", "lr", "ab"]),
        }
        self.count = whole_number("n", settings["n"], 0, MAX_LABELS) if is_on(given) else 0
        self._rows, self._labels, method = rows, settings["labels"], settings["method"]
        several = isinstance(method, list) and all(np.ndim(one) or _is_rule(one) for one in method)
        self._methods = method if several else [method]
        if self._labels is not None:
            self._labels = by_row(rows, self._labels, "labels")

    def names(self, positions: Integers) -> list[str]:
        """Return the names of some of the rows."""
        if self._labels is not None:
            return labels_of(self._labels[positions])
        places = positions if self._rows.is_whole else self._rows.positions[positions]
        return labels_of(self._rows.environment.index[places]) if len(places) else []

    def pick(self, x: Floats, y: Floats, positions: Integers | None = None) -> Integers:
        """Return which are notable among points that stand for the rows at `positions`."""
        if not (self.count and len(x)):
            return np.empty(0, dtype=np.intp)
        return pd.unique(np.concatenate([self._pick(method, x, y, positions) for method in self._methods]))

    def draw(self, ax: Axes, x: Floats, y: Floats, positions: Integers | None = None) -> Integers:
        """Name the points that `pick` gives; return their rows."""
        chosen = self.pick(x, y, positions)
        rows = chosen if positions is None else positions[chosen]
        self.label(ax, x[chosen], y[chosen], rows)
        return rows

    def label(self, ax: Axes, x: Floats, y: Floats, rows: Integers) -> None:
        """Put the names of some rows beside their points."""
        texts.label_points(ax, x, y, self.names(rows), **self._look)

    def _pick(self, method: Any, x: Floats, y: Floats, positions: Integers | None) -> Integers:
        if isinstance(method, str):
            rule = choose("id method", method, _RULES)
            return largest(_RULES[rule](x, y), self.count * (rule != "none"))
        if np.size(method) >= self._rows.count and np.asarray(method).dtype.kind in "fiu":
            scores = by_row(self._rows, method, "method").astype(float, copy=False)
            return largest(scores if positions is None else scores[positions], self.count)
        wanted = np.atleast_1d(method)
        if wanted.dtype.kind == "b":
            wanted = np.flatnonzero(by_row(self._rows, method, "method"))
        elif wanted.dtype.kind not in "iu":
            found = pd.Index(self.names(np.arange(self._rows.count))).get_indexer_for(wanted)
            if (found < 0).any():
                raise ArgumentError(f"'id' asks for {listing(wanted)}, but not all of these are names of rows")
            wanted = found
        return np.flatnonzero(np.isin(np.arange(len(x)) if positions is None else positions, wanted))[:MAX_LABELS]


def by_row(rows: Rows, values: Any, name: str) -> np.ndarray:
    """Read a value for each row in use, or for each row of the data."""
    array = np.asarray(match_labels(values, rows.index, name) if isinstance(values, pd.Series) else values)
    if array.shape not in ((rows.count,), (rows.environment.size,)):
        raise ArgumentError(f"'{name}' needs a value for each of the {rows.count} rows, not {array.size}")
    return array if len(array) == rows.count else array[rows.positions]


def pens_by_row(pens: Pens, rows: Rows, shown: Integers | None = None) -> Pens:
    """Give the points' options that are vectors a value for each row in use, or `shown`. Short vectors are recycled."""
    given = dict(pens.given)
    for name in POINT_OPTIONS:
        values: Any = given.get(name)
        if is_vector(values):
            if name in ("col", "bg") and isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
                values = values.cat.codes + 1 if isinstance(values, pd.Series) else values.codes + 1
            if not isinstance(values, pd.Series):
                values = np.resize(
                    np.asarray(values, object), rows.count if len(values) == rows.count else rows.environment.size
                )
            given[name] = by_row(rows, values, name)[slice(None) if shown is None else shown]
    return Pens(given)


def largest(scores: Floats, count: int) -> Integers:
    """Return the positions of the `count` largest scores, largest first; of ties the earlier, and never a NaN."""
    if not count:
        return np.empty(0, dtype=np.intp)
    # The largest of a sample bound those of the whole from below, which spares a partition of a million rows.
    sample = scores[:: 1 + len(scores) // 4000]
    sample = np.sort(sample[~np.isnan(sample)])
    candidates = np.flatnonzero(scores >= (sample[-count] if len(sample) >= count else -np.inf))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]


def _from_centre(values: Floats) -> Floats:
    centre = values.mean()
    return values - (centre if np.isfinite(centre) else values[np.isfinite(values)].sum() / np.isfinite(values).sum())


def _distances(values: Floats) -> Floats:
    centred = _from_centre(values)
    return np.abs(centred, out=centred)


def _mahalanobis(x: Floats, y: Floats) -> Floats:
    x, y = _from_centre(x), _from_centre(y)
    x /= np.sqrt(np.nansum(x * x)) or 1.0
    y -= x * np.nansum(x * y)
    return x * x + y * y / (np.nansum(y * y) or 1.0)


def _is_rule(method: Any) -> bool:
    return isinstance(method, str) and method in _RULES


_RULES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "x": lambda x, y: _distances(x),
    "y": lambda x, y: _distances(y),
    "r": lambda x, y: np.abs(y),
    "mahal": _mahalanobis,
    "none": lambda x, y: x,
}
