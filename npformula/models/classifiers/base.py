"""What the classifiers share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from npformula.conditions import DataError, FormulaError
from npformula.core.arrays import Floats, Integers
from npformula.fits.call import Call
from npformula.formulas.frame import ModelFrame
from npformula.graphics.options import plot_function
from npformula.models.base import Model
from npformula.models.classifiers.arrays import with_columns
from npformula.models.classifiers.plots import draw_classifier
from npformula.models.regression.categorical import occupied_classes
from npformula.rbase.containers import Printable, Vector
from npformula.rbase.values import Categories
from npformula.resampling.assessment import Confusion, confusion_table, error_rate
from npformula.resampling.outcomes import indicators


@dataclass(frozen=True, repr=False)
class ClassifierSummary(Printable):
    """Has the `fit`, and its `confusion` on the rows that it was fitted to."""

    fit: Classifier
    confusion: Confusion

    def r_text(self, digits: int | None = None) -> str:
        return f"{self.fit.r_text(digits).rstrip()}\n\nOn the training rows:\n{self.confusion.r_text(digits)}"


class Classifier(Model):
    """A rule that gives each class a probability. Has `lev`, the response's levels, and `counts`."""

    classes: tuple[str, ...]

    def __init__(self, call: Call, frame: ModelFrame) -> None:
        super().__init__(call, frame)
        response = occupied_classes(frame)
        self.classes, self.codes = response.levels, response.codes
        self.lev = list(self.classes if response.is_text else frame.class_response().levels)
        self._counts = np.bincount(self.codes)
        if not frame.terms.predictors or frame.offset is not None:
            raise FormulaError(f"{self.kind} needs a predictor and takes no offset, unlike '{frame.terms.tree.text}'")

    def require_two_classes(self) -> None:
        if len(self.classes) < 2:
            label = self.frame.response_label
            raise DataError(f"{self.kind} needs two or more classes, but '{label}' is always '{self.classes[0]}'")

    @property
    def counts(self) -> Vector:
        return Vector(self._counts, index=list(self.classes), copy=True)

    @property
    def is_from_arrays(self) -> bool:
        return "grouping" in self.call.names

    @property
    def column_names(self) -> list[str]:
        names = self.design.names[self.design.intercept :]
        return [name.replace("`", "") for name in names] if self.is_from_arrays else list(names)

    def columns_of(self, frame: ModelFrame) -> Floats:
        """Return a frame's design without the intercept."""
        return frame.design.x[:, int(self.design.intercept) :]

    def frame_at(self, newdata: Any) -> ModelFrame:
        """Evaluate the predictors on new data, which may be a matrix if the fit's own data were."""
        if self.is_from_arrays and newdata is not None:
            newdata = with_columns(newdata, self.call.environment.data.names[:-1], "newdata")
        return self.frame.at(newdata)

    def observed(self) -> Floats:
        return indicators(Categories(self.codes, self.classes))

    def labelled_classes(self, frame: ModelFrame, codes: Integers) -> Vector:
        """Label a class for each row, as a factor with all of the response's levels."""
        return frame.rows.factor(Categories(codes, self.classes).with_levels(self.lev))

    def call_text(self) -> str:
        """Return the call as MASS shows it, without the word "formula"."""
        if self.is_from_arrays:
            return f"{self.kind}({self.call.names['x']}, grouping = {self.call.names['grouping']})"
        tree = self.call.tree()
        return replace(tree, keywords=(None, *tree.keywords[1:])).wrapped()

    def glance_values(self) -> dict[str, Any]:
        return {"classes": len(self.classes), "error.rate": error_rate(self), "nobs": self.nobs()}

    def summary(self) -> ClassifierSummary:
        """Return the fit with the confusion table of its own rows. R's summary only lists the fit's components."""
        return ClassifierSummary(self, confusion_table(self))

    @plot_function
    def plot(self, *, ax: Any = None) -> Any:
        """Draw the decision regions of two numeric predictors; otherwise, the probability given to the true class."""
        return draw_classifier(self, ax)
