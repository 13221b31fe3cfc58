"""R's ``summary`` of a vector, a factor, a frame or a contingency table."""

from __future__ import annotations

import inspect
import math
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, NotApplicableError, suggestion, whole_number
from npformula.core.arrays import Floats
from npformula.descriptive.independence import TableSummary
from npformula.descriptive.inputs import as_frame
from npformula.printing.layout import layout_matrix, layout_named_vector
from npformula.printing.numbers import UNDEFINED, format_numbers, signif, zap_small
from npformula.printing.settings import model_digits
from npformula.printing.text import escape, pad, quote, text_width
from npformula.rbase.columns import read_value
from npformula.rbase.containers import Table, Vector
from npformula.rbase.quantiles import QUARTILES, known_values, sample_quantiles
from npformula.rbase.show import labels_of
from npformula.rbase.tables import Grid, Tabulated
from npformula.rbase.values import SECONDS_A_DAY, Categories, Instants, Logical, as_categories

_STATISTICS = ["Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max."]
_MISSING = "NA's"
_ZAPPED_DIGITS = 4  # what lies this many digits beyond those shown counts as zero


class VectorSummary(Vector):
    """A vector's quartiles and mean, or what R tells of text and logicals, then the count of any missing values."""

    def cells(self, digits: int | None) -> list[str]:
        """Return the entries as text."""
        values = self.drop(_MISSING, errors="ignore").tolist()
        count = [str(int(self[_MISSING]))] if _MISSING in self.index else []
        if self.dtype.kind == "f":
            digits = model_digits(digits)
            return format_numbers(zap_small(values, digits + _ZAPPED_DIGITS), digits) + count
        times = [value for value in values if isinstance(value, pd.Timestamp)]
        has_hours = any(time != time.normalize() for time in times)
        shown = [
            "NA" if pd.isna(value) else str(value)[: 19 if has_hours else 10] if times else str(value)
            for value in values
        ]
        return shown + count

    def r_text(self, digits: int | None = None) -> str:
        cells = self.cells(digits)
        if self.dtype.kind == "f" and _MISSING not in self.index:
            cells = ["" if math.isnan(value) else cell for cell, value in zip(cells, self, strict=True)]
        elif isinstance(self.iloc[0], pd.Timestamp):
            cells = [quote(cell) for cell in cells]
        return layout_named_vector(labels_of(self.index), cells)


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


def is_data(x: Any) -> bool:
    """Whether `x` is data to be summarised, not a result with a ``summary`` of its own."""
    return not (type(x).__module__.startswith("npformula.") and hasattr(type(x), "summary"))


def summarise(x: Any, *positional: Any, **options: Any) -> Any:
    """Return the summary that suits `x`."""
    if positional:
        raise ArgumentError("summary takes one object; give options by name, as maxsum= or digits=")
    known = list(inspect.signature(_summarise_column).parameters)[2:]
    for name in options.keys() - known:
        raise ArgumentError(
            f"summary has no option '{name}'{suggestion(name, known) or '; it takes ' + ', '.join(known)}"
        )
    if isinstance(x, Tabulated):
        if options:
            raise ArgumentError("the summary of a contingency table takes no options")
        return TableSummary(Grid.read(x))
    if isinstance(x, np.ndarray) and x.ndim == 2:
        x = pd.DataFrame(x, columns=[f"V{column + 1}" for column in range(x.shape[1])])
    if (frame := as_frame(x)) is not None:
        return _summarise_frame(frame, **options)
    if not (np.iterable(x) or np.isscalar(x)):
        raise NotApplicableError(f"summary does not apply to a {type(x).__name__}")
    return _summarise_column(x, "x", **options)


def _summarise_frame(
    frame: pd.DataFrame, maxsum: int = 7, digits: int | None = None, quantile_type: int = 7
) -> FrameSummary:
    digits = None if digits is None else whole_number("digits", digits, 1, 22)
    columns, widths = [], []
    for name, column in frame.items():
        summary = _summarise_column(column, str(name), maxsum, 12, quantile_type)
        cells = summary.cells(digits) if isinstance(summary, VectorSummary) else format_numbers(summary.to_numpy())
        labels = labels_of(summary.index)
        widths.append(max(map(text_width, labels), default=0))
        columns.append(
            [f"{pad(label, widths[-1], right=False)}:{cell}" for label, cell in zip(labels, cells, strict=True)]
        )
    grid = np.full((max(map(len, columns), default=0), len(columns)), "", dtype=object)
    for position, cells in enumerate(columns):
        grid[: len(cells), position] = cells
    table = FrameSummary(grid, columns=frame.columns)
    table._label_widths = tuple(widths)
    return table


def _summarise_column(
    column: Any, name: str, maxsum: int = 100, digits: int | None = None, quantile_type: int = 7
) -> Vector:
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, pd.DatetimeTZDtype):
        column = pd.DatetimeIndex(column).tz_localize(None)
    value = None if isinstance(dtype, pd.StringDtype) else read_value(column, name)
    if value is None or (isinstance(value, Categories) and value.is_text):
        size = len(column if value is None else value)
        return VectorSummary([size, "character", "character"], index=["Length", "Class", "Mode"])
    if isinstance(value, Categories):
        return _commonest(value, whole_number("maxsum", maxsum, 2))
    if isinstance(value, Logical):
        counts = _commonest(as_categories(value), 3)
        return VectorSummary({"Mode": "logical", **counts[counts > 0]}, dtype=object)
    if not isinstance(value, np.ndarray):
        return summarise(value.values, maxsum=min(maxsum, 7), digits=digits, quantile_type=quantile_type)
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
    return VectorSummary([*statistics, *missing], index=_STATISTICS + [_MISSING] * len(missing))


def _statistics(known: Floats, quantile_type: int) -> Floats:
    with np.errstate(all="ignore"):
        # R sums in extended precision, which decides the last digit shown when a mean falls on a tie.
        mean = float(known.sum(dtype=np.longdouble) / len(known))
    return np.insert(sample_quantiles(known, QUARTILES, quantile_type), 3, UNDEFINED if math.isnan(mean) else mean)


def _commonest(factor: Categories, most: int) -> Vector:
    """Count the levels; if there are over `most` entries, lump the rarer ones together."""
    counts, levels = factor.counts().astype(np.int64), list(factor.levels)
    missing = len(factor) - int(counts.sum())
    most -= missing > 0
    if len(levels) > most:
        order = np.argsort(-counts, kind="stable")
        levels = [*(levels[code] for code in order[: most - 1]), "(Other)"]
        counts = np.append(counts[order[: most - 1]], counts[order[most - 1 :]].sum())
    return Vector(np.append(counts, missing), index=[*levels, _MISSING]) if missing else Vector(counts, index=levels)
