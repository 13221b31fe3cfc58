"""What ``predict`` returns for ``lm`` and ``glm``, and the rows that a rank-deficient fit cannot predict."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, DataError, choose, listing, positive_number, suggestion, warn
from npformula.core.arrays import Booleans, Floats
from npformula.fits.linear import Linear
from npformula.formulas.builder import without_r_prefix
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.rbase.containers import Printable, Table, Vector
from npformula.rbase.show import frame_text, list_text, r_text, vector_text
from npformula.rbase.values import Categories, Value, is_missing, take

RANK_DEFICIENT = ("warnif", "simple", "NA", "NAwarn")


@dataclass(frozen=True, repr=False)
class Prediction(Printable):
    """Predictions with their standard errors. Only terms have `lwr` and `upr` here, and a ``glm`` has no `df`."""

    fit: Vector | Table
    se_fit: Vector | Table
    lwr: Table | None
    upr: Table | None
    df: float | None
    residual_scale: float

    def r_text(self, digits: int | None = None) -> str:
        return list_text(
            {name.replace("_", "."): part for name, part in vars(self).items() if part is not None}, digits
        )


class QuietlyLabelled(Vector):
    """A vector that keeps its rows' labels but does not print them, where R has lost them."""

    def r_text(self, digits: int | None = None) -> str:
        return vector_text(self, None, digits)


class TermTable(Table):
    """A column for each term. With `constant`, each row adds up to the linear predictor less any offset."""

    _metadata = [*Table._metadata, "constant"]  # noqa: RUF012
    constant = 0.0

    def r_text(self, digits: int | None = None) -> str:
        return f'{frame_text(self, digits)}\nattr(,"constant")\n{r_text(self.constant, digits)}'


class TermPredictor:
    """Gives the chosen terms' shares of the linear predictor on a frame's rows."""

    def __init__(self, fit: Linear, frame: ModelFrame, terms: Any = None) -> None:
        self.fit, self.frame, labels = fit, frame, fit.frame.terms.labels
        self.labels = list(labels if terms is None else terms if np.ndim(terms) else [terms])
        for label in self.labels:
            if label not in labels:
                hint = suggestion(str(label), labels) or f"; its terms are {listing(labels)}"
                raise ArgumentError(f"the model has no term {label!r}{hint}")
        self.positions = [labels.index(label) for label in self.labels]

    def shares(self) -> Floats:
        return self._by_term(self.fit.term_contributions)

    def variance_factors(self) -> Floats:
        """Return the shares' variances over the dispersion."""
        return self._by_term(self.fit.term_variance_factors)

    def _by_term(self, compute: Callable[[Design], Floats]) -> Floats:
        """A gap would blank a design's whole row, so fill the gaps, and then blank only the terms that they touch."""
        frame = self.frame
        gaps = {name: gap for name, value in frame.variables.items() if (gap := is_missing(value)).any()}
        if gaps:
            frame = replace(frame, variables={name: _filled(value) for name, value in frame.variables.items()})
        values = compute(frame.design)
        for term, variables in enumerate(frame.terms.term_variables):
            for name in gaps.keys() & variables:
                values[gaps[name], term] = np.nan
        return values[:, self.positions]

    def table(self, values: Floats) -> TermTable:
        table = TermTable(self.frame.rows.table(values, self.labels))
        table.constant = self.fit.term_constant
        return table


def chosen_terms(fit: Linear, frame: ModelFrame, kind: str, terms: Any) -> TermPredictor | None:
    """Return what predicts the `terms`, if this `kind` of prediction is by term."""
    if kind == "terms":
        return TermPredictor(fit, frame, terms)
    refuse_unused('type="terms"', terms=terms)
    return None


def new_rows(fit: Linear, newdata: Any, na_action: str) -> ModelFrame:
    """Return the frame to predict on, having dealt with the incomplete rows of `newdata` as `na_action` says."""
    frame, action = (
        fit.frame.at(newdata),
        choose("na_action", without_r_prefix(na_action), ["pass", "exclude", "omit", "fail"]),
    )
    if frame is fit.frame or action in ("pass", "exclude"):
        return frame
    values = frame.variables | ({} if frame.offset is None else {"offset": frame.offset})
    gaps = {name: gap for name, value in values.items() if (gap := is_missing(value)).any()}
    if not gaps:
        return frame
    if action == "fail":
        raise DataError(f"missing values in {listing(gaps)}, and na_action is 'fail'")
    rows = replace(frame.rows, complete=~np.logical_or.reduce(list(gaps.values())))
    variables = {name: take(value, rows.positions) for name, value in frame.variables.items()}
    return replace(
        frame, rows=rows, variables=variables, offset=None if frame.offset is None else frame.offset[rows.positions]
    )


def _filled(value: Value) -> Value:
    if isinstance(value, Categories):
        return replace(value, codes=np.maximum(value.codes, 0))
    return np.nan_to_num(value) if isinstance(value, np.ndarray) else replace(value, values=np.nan_to_num(value.values))


def unpredictable_rows(fit: Linear, frame: ModelFrame, policy: str, tolerance: float) -> Booleans | None:
    """Warn, as `policy` asks, of new rows outside the span of the fit's own; return them if they are to be NA."""
    policy, tolerance = choose("rankdeficient", policy, RANK_DEFICIENT), positive_number("tol", tolerance)
    if frame is fit.frame or fit.rank == len(fit.parameters):
        return None
    if policy == "simple":
        warn("prediction from a rank-deficient fit may be misleading")
        return None
    outside = fit.is_inestimable(frame.design, tolerance)
    if outside.any() and policy != "NA":
        rows = listing(frame.rows.index[outside])
        outcome = "are doubtful; rankdeficient='NA' gives NA for them" if policy == "warnif" else "are NA"
        warn(f"prediction from a rank-deficient fit: the non-estimable rows {rows} {outcome}")
    return outside if outside.any() and policy != "warnif" else None


def refuse_unused(kind: str, **options: Any) -> None:
    """Refuse options that were given but play no part in this `kind` of prediction."""
    for name, value in options.items():
        if value is not None:
            raise ArgumentError(f"'{name}' applies only to {kind}")
