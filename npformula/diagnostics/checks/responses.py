"""The responses whose powers are sought, with the regression that they are to satisfy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, listing
from npformula.core.arrays import Floats
from npformula.core.projection import Projection
from npformula.descriptive.inputs import as_frame
from npformula.fits.call import Call, model_function
from npformula.fits.fit import Fit
from npformula.formulas.frame import ModelFrame
from npformula.formulas.scope import Scope
from npformula.inference.checks import refusal
from npformula.printing.numbers import as_character
from npformula.rbase.columns import as_numbers, read_value
from npformula.rbase.values import Value


@dataclass(frozen=True, repr=False, eq=False)
class Responses:
    values: Floats  # (responses, rows), on the rows that have weight
    names: tuple[str, ...]  # as results show them
    labels: tuple[str, ...]  # as messages do
    projection: Projection

    @classmethod
    def read(cls, tool: str, source: Any, data: Any, options: dict[str, Any]) -> Responses:
        """Read a formula with its data and options, a fit from ``lm``, or bare columns."""
        options = {name: value for name, value in options.items() if value is not None}
        if isinstance(source, str):
            return cls._of_frame(tool, response_frame(source, data, **options))
        if data is not None or options:
            raise ArgumentError(f"'{next(iter(options), 'data')}' goes with a formula")
        if isinstance(source, Fit):
            if source.kind != "lm":
                raise refusal(source, tool, "it needs a fit from lm")
            return cls._of_frame(tool, source.frame)
        frame = as_frame(source)
        name = str((frame is None and getattr(source, "name", None)) or Scope().name_of(source) or "Y1")
        value = read_value(source if frame is None else frame, name)
        complete = ~np.isnan(as_numbers(value, name)).reshape(len(value), -1).any(axis=1) if len(value) else np.empty(0)
        if not complete.any():
            raise DataError(f"'{name}' has no complete rows")
        return cls._checked(tool, value, name, name, Projection(np.ones((len(value), 1)), complete.astype(float)))

    @classmethod
    def _of_frame(cls, tool: str, frame: ModelFrame) -> Responses:
        label = frame.response_label
        if frame.offset is not None:
            raise DataError(f"{tool} cannot use an offset, which would change its meaning with the power")
        assert frame.response is not None
        return cls._checked(tool, frame.response, "Y1", label, Projection(frame.design.matrix, frame.weights))

    @classmethod
    def _checked(cls, tool: str, value: Value, name: str, label: str, projection: Projection) -> Responses:
        values = np.array(as_numbers(value, label).reshape(len(value), -1)[projection.used].T, order="C")
        given = getattr(value, "names", None) or [name if len(values) == 1 else ""] * len(values)
        names = tuple(text or f"Y{position + 1}" for position, text in enumerate(given))
        labels = (label,) if len(values) == 1 else names
        if not np.isfinite(values).all():
            raise DataError(f"'{label}' has infinite values")
        if projection.rows - projection.rank <= len(values):
            raise DataError(f"{tool} needs more rows: {projection.rows} leave too few residual degrees of freedom")
        if constant := [text for text, column in zip(labels, values, strict=True) if not np.ptp(column)]:
            raise DataError(f"{tool} needs a response that varies, unlike {listing(constant)}")
        return cls(values, names, labels, projection)

    def positive_logs(self, advice: str) -> Floats:
        """Return the logarithms of the values, having checked that they exist."""
        for label, least in zip(self.labels, self.values.min(axis=1), strict=True):
            if least <= 0:
                raise DataError(f"'{label}' must be strictly positive, but reaches {as_character(least)}; {advice}")
        return np.log(self.values)


@model_function("powerTransform")
def response_frame(call: Call, *, subset: Any = None, weights: Any = None, na_action: str = "omit") -> ModelFrame:
    return call.frame()
