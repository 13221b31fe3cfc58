"""R's ``summary`` of a vector, a factor, a frame or a contingency table."""

from __future__ import annotations

import itertools
import math
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, NotApplicableError, suggestion, whole_number
from npformula.core.arrays import Floats, Integers
from npformula.descriptive.independence import TableSummary
from npformula.descriptive.inputs import as_frame
from npformula.printing.layout import layout_matrix, layout_named_vector
from npformula.printing.numbers import UNDEFINED, format_numbers, signif, zap_small
from npformula.printing.settings import model_digits
from npformula.printing.text import escape, justify, quote, text_width
from npformula.rbase.columns import read_numbers, read_value
from npformula.rbase.containers import Table, Vector
from npformula.rbase.quantiles import QUARTILES, known_values, sample_quantiles
from npformula.rbase.show import labels_of
from npformula.rbase.tables import Grid, Tabulated
from npformula.rbase.values import SECONDS_A_DAY, Categories, Instants, Logical, as_categories

_STATISTICS = ["Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max."]
_OPTIONS = ["maxsum", "digits", "quantile_type"]
_MISSING = "NA's"
_ZAPPED_DIGITS = 4  # what lies this many digits beyond those shown counts as zero


class VectorSummary(Vector):
    """A vector's quartiles and mean, or what R tells of text and logicals, then the count of any missing values."""

    def r_text(self, digits: int | None = None) -> str:
        labels, values = labels_of(self.index), self.tolist()
        cells = _cells(labels, values, digits)
        if self.dtype.kind == "f" and _MISSING not in labels:
            cells = ["" if math.isnan(value) else cell for cell, value in zip(cells, values, strict=True)]
        elif isinstance(values[0], pd.Timestamp):
            cells = [quote(cell) for cell in cells]
        return layout_named_vector(labels, cells)


class FrameSummary(Table):
    """A column of text for each of a frame's. For the numbers, take the `summary` of one column."""

    _metadata: ClassVar[list[str]] = [*Table._metadata, "_label_widths"]
    _label_widths: tuple[int, ...] = ()

    def r_text(self, digits: int | None = None) -> str:
        if self.empty:
            return f"< table of extent {self.shape[0]} x {self.shape[1]} >"
        if len(self._label_widths) != self.shape[1]:
            return super().r_text(digits)
        # A heading is centred on its column's colons.
        names = [
            " " * math.floor(width - text_width(name) / 2) + name
            for name, width in zip(labels_of(self.columns), self._label_widths, strict=True)
        ]
        columns = [[escape(f"{cell}  ") if cell else "" for cell in column] for column in self.to_numpy().T]
        return layout_matrix(columns, [""] * len(self), names, right=False)


def summarise(x: Any, *positional: Any, **options: Any) -> Any:
    """Return the summary that suits `x`."""
    if positional:
        raise ArgumentError("summary takes one object; give options by name, as maxsum= or digits=")
    for name in options.keys() - _OPTIONS:
        raise ArgumentError(
            f"summary has no option '{name}'{suggestion(name, _OPTIONS) or '; it takes ' + ', '.join(_OPTIONS)}"
        )
    if isinstance(x, Tabulated):
        if options:
            raise ArgumentError("the summary of a contingency table takes no options")
        return TableSummary(Grid.read(x))
    if isinstance(x, (list, tuple)) and len(x) and np.ndim(x[0]):
        x = read_numbers(x, "x")
    if getattr(x, "ndim", 1) == 2 and as_frame(x) is None:
        x = pd.DataFrame(x, columns=[f"V{column + 1}" for column in range(x.shape[1])])
    if (frame := as_frame(x)) is not None:
        return _summarise_frame(frame, **options)
    if not (hasattr(x, "dtype") or np.iterable(x) or np.isscalar(x)):
        raise NotApplicableError(f"summary does not apply to a {type(x).__name__}")
    labels, values = _entries(x, "x", **options)
    if isinstance(values, np.ndarray):
        return Vector(values, index=labels)
    return VectorSummary(values, index=labels)


def _summarise_frame(
    frame: pd.DataFrame, maxsum: int = 7, digits: int | None = None, quantile_type: int = 7
) -> FrameSummary:
    digits = None if digits is None else whole_number("digits", digits, 1, 22)
    columns, widths = [], []
    for name, column in frame.items():
        labels, values = _entries(column, str(name), maxsum, 12, quantile_type)
        cells = format_numbers(values) if isinstance(values, np.ndarray) else _cells(labels, values, digits)
        labels = justify(labels, right=False)
        widths.append(text_width(labels[0]) if labels else 0)
        columns.append([f"{label}:{cell}" for label, cell in zip(labels, cells, strict=True)])
    grid = np.full((max(map(len, columns), default=0), len(columns)), "", dtype=object)
    for position, cells in enumerate(columns):
        grid[: len(cells), position] = cells
    table = FrameSummary(grid, columns=frame.columns, dtype=object)
    table._label_widths = tuple(widths)
    return table


def _entries(
    column: Any, name: str, maxsum: int = 100, digits: int | None = None, quantile_type: int = 7
) -> tuple[list[str], list[Any] | Integers]:
    """Return the labels and values of a column's summary. A factor's are an array of counts, and others a list."""
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, pd.DatetimeTZDtype):
        column = pd.DatetimeIndex(column).tz_localize(None)
    value = None if isinstance(dtype, pd.StringDtype) else read_value(column, name)
    if value is None or (isinstance(value, Categories) and value.is_text):
        return ["Length", "Class", "Mode"], [len(column if value is None else value), "character", "character"]
    if isinstance(value, Categories):
        return _commonest(value, whole_number("maxsum", maxsum, 2))
    if isinstance(value, Logical):
        levels, counts = _commonest(as_categories(value), 3)
        return ["Mode", *itertools.compress(levels, counts)], ["logical", *counts[counts > 0].tolist()]
    known = known_values(np.asarray(value))
    statistics: Any = _statistics(known, whole_number("quantile_type", quantile_type, 1, 9))
    if isinstance(value, Instants):
        are_dates = not (known % SECONDS_A_DAY).any()
        statistics = pd.to_datetime(statistics // SECONDS_A_DAY * SECONDS_A_DAY if are_dates else statistics, unit="s")
    elif getattr(dtype, "kind", "") == "m":
        statistics = pd.to_timedelta(statistics, unit="s").round("us")
    elif digits is not None:
        statistics = signif(statistics, whole_number("digits", digits, 1, 22))
    missing = [len(value) - len(known)] * (len(known) < len(value))
    return _STATISTICS + [_MISSING] * len(missing), [*statistics.tolist(), *missing]


def _cells(labels: list[str], values: list[Any], digits: int | None) -> list[str]:
    """Return the entries of a summary as text."""
    count = [str(int(value)) for label, value in zip(labels, values, strict=True) if label == _MISSING]
    values = [value for label, value in zip(labels, values, strict=True) if label != _MISSING]
    if all(isinstance(value, float) for value in values):
        digits = model_digits(digits)
        return format_numbers(zap_small(values, digits + _ZAPPED_DIGITS), digits) + count
    times = [value for value in values if isinstance(value, pd.Timestamp)]
    length = None if not times else 19 if any(time != time.normalize() for time in times) else 10
    return ["NA" if pd.isna(value) else str(value)[:length] for value in values] + count


def _statistics(known: Floats, quantile_type: int) -> Floats:
    with np.errstate(all="ignore"):
        # R sums in extended precision, which decides the last digit shown when a mean falls on a tie.
        mean = float(known.sum(dtype=np.longdouble) / len(known))
    quartiles = sample_quantiles(known, QUARTILES, quantile_type)
    return np.concatenate([quartiles[:3], [UNDEFINED if math.isnan(mean) else mean], quartiles[3:]])


def _commonest(factor: Categories, most: int) -> tuple[list[str], Integers]:
    """Count the levels; if there are over `most` entries, lump the rarer ones together."""
    counts, levels = factor.counts().astype(np.int64), list(factor.levels)
    missing = len(factor) - int(counts.sum())
    most -= missing > 0
    if len(levels) > most:
        order = np.argsort(-counts, kind="stable")
        levels = [*(levels[code] for code in order[: most - 1]), "(Other)"]
        counts = np.append(counts[order[: most - 1]], counts[order[most - 1 :]].sum())
    return ([*levels, _MISSING], np.append(counts, missing)) if missing else (levels, counts)
