"""The receiver operating characteristic of a classifier or a score."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.conditions import DataError
from npformula.core.arrays import Floats
from npformula.fits.fit import Fit
from npformula.graphics import canvas, legends, marks
from npformula.graphics.options import plot_function
from npformula.printing.numbers import format_number
from npformula.printing.settings import model_digits
from npformula.rbase.columns import as_numbers
from npformula.rbase.containers import Array, Printable, Table
from npformula.rbase.datasets import row_names
from npformula.rbase.values import Categories, as_categories
from npformula.resampling.outcomes import class_outcomes, complete_rows, positive_place, read_pair

_MOST_CORNERS = 4000


def roc(fit: Any, newdata: Any = None, *, positive: Any = None) -> Roc:
    """Trace sensitivity and specificity over all thresholds, as pROC's ``roc(..., direction = "<")`` does.

    Parameters
    ----------
    fit, newdata : any classifier, a binomial ``glm`` included, and test data (by default the fit's own rows); or else
        the true classes, and a score that is high for the positive class.
    positive : the class to tell from the others; by default the second of two.

    Examples
    --------
    >>> roc(lda("default ~ balance + student", data("Default")))
    ROC curve for 333 cases (Yes) and 9667 controls
    Area under the curve: 0.9496
    """
    if isinstance(fit, Fit):
        seen = class_outcomes(fit, newdata, "roc")
        place = positive_place(seen.classes, positive)
        return Roc(seen.classes[place], seen.observed[:, place], seen.predicted[:, place], seen.weights)
    observed, predicted = read_pair(fit, newdata, "roc")
    truth = as_categories(observed, limit=1000)
    truth = truth.with_levels(truth.used_levels()) if len(truth.levels) > 2 else truth
    if isinstance(predicted, Categories) and predicted.ordered:
        predicted = np.where(predicted.codes < 0, np.nan, predicted.codes)
    scores = as_numbers(predicted, "predicted").ravel()
    if scores.size != len(truth):
        raise DataError("roc needs one score for each row, such as the positive class's column of the probabilities")
    kept = complete_rows((truth.codes < 0) | np.isnan(scores))
    if len(truth.levels) < 2:
        raise DataError(f"roc needs both cases and controls, but every row is '{truth.levels[0]}'")
    place = positive_place(truth.levels, positive)
    return Roc(truth.levels[place], (truth.codes[kept] == place).astype(float), scores[kept], None)


def auc(fit: Any, newdata: Any = None, *, positive: Any = None) -> float:
    """Return the area under the `roc` curve, as pROC's ``auc`` does: the chance that a case outscores a control.

    Examples
    --------
    >>> r_print(auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]))
    [1] 0.75
    """
    return (fit if isinstance(fit, Roc) else roc(fit, newdata, positive=positive)).auc


class Roc(Printable):
    """Has `auc`, and `thresholds` halfway between the scores, with their `sensitivities` and `specificities`."""

    def __init__(self, positive: str, shares: Floats, scores: Floats, frequencies: Floats | None) -> None:
        self.positive, order = positive, np.argsort(scores)
        scores, weights = scores[order], 1.0 if frequencies is None else frequencies[order]
        shares, ends = shares[order], np.append(scores[1:] != scores[:-1], True)
        cases, controls = (np.append(0.0, np.cumsum(weights * part)[ends]) for part in (shares, 1 - shares))
        self.cases, self.controls = float(cases[-1]), float(controls[-1])
        if not (self.cases and self.controls):
            which = "every" if self.cases else "no"
            raise DataError(f"roc needs both cases and controls, but {which} row is '{self.positive}'")
        distinct = np.clip(scores[ends], -np.finfo(float).max, np.finfo(float).max) / 2
        self.thresholds = Array(np.concatenate([[-np.inf], distinct[1:] + distinct[:-1], [np.inf]]))
        self.sensitivities, self.specificities = Array(1 - cases / self.cases), Array(controls / self.controls)
        self.auc = float((np.diff(cases) * (controls[1:] + controls[:-1])).sum() / (2 * self.cases * self.controls))

    def tidy_columns(self) -> dict[str, Any]:
        curve = {"threshold": self.thresholds, "specificity": self.specificities, "sensitivity": self.sensitivities}
        return {name: np.array(values) for name, values in curve.items()}

    def as_data_frame(self) -> Table:
        """Return the curve's points."""
        return Table(self.tidy_columns(), index=row_names(len(self.thresholds)))

    @plot_function
    def plot(self, *, ax: Any = None, label: Any = None) -> Any:
        """Draw the true against the false positive rate."""
        ax = canvas.get_axes(ax, size=(4.8, 4.6))
        marks.reference_line(ax, slope=1.0)
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
        canvas.set_titles(ax, "False positive rate (1 - specificity)", "True positive rate (sensitivity)")
        return self.lines(ax=ax, label=label)

    def lines(self, *, ax: Any = None, label: Any = None, **look: Any) -> Any:
        """Add the curve to the latest plot, in the next colour."""
        ax, last = canvas.current_axes(ax), len(self.thresholds) - 1
        corners = np.append(np.arange(0, last, 1 + last // _MOST_CORNERS), last)
        area = f"AUC {format_number(self.auc, 3)}"
        look = {"series": len(ax.get_legend_handles_labels()[0]), **look}
        x, y = 1 - self.specificities[corners], self.sensitivities[corners]
        marks.line(ax, x, y, label=area if label is None else f"{label}, {area}", **look)
        legends.legend(ax)
        return ax

    def r_text(self, digits: int | None = None) -> str:
        cases, controls = (
            format_number(round(count) if abs(count - round(count)) < 1e-6 else count)
            for count in (self.cases, self.controls)
        )
        area = format_number(self.auc, model_digits(digits))
        return f"ROC curve for {cases} cases ({self.positive}) and {controls} controls\nArea under the curve: {area}"
