"""The base of the models that have coefficients and a likelihood."""

from __future__ import annotations

from typing import Any

from npformula.models.base import Model
from npformula.models.methods.companion import CompanionMethods
from npformula.models.methods.inference import InferenceMethods
from npformula.printing.layout import layout_named_vector
from npformula.printing.numbers import format_numbers
from npformula.printing.settings import model_digits


class ParametricModel(InferenceMethods, CompanionMethods, Model):
    """A subclass sets `estimate`, and supplies what `Refittable` and `Parametric` ask for."""

    def summary(self) -> Any:
        """Return the call, a test of each coefficient, and the information criteria."""
        return self.S()

    def coefficients_text(self, digits: int) -> str:
        """Return the coefficients as a fit prints them."""
        if not self.parameter_names:
            return "No coefficients"
        cells = format_numbers(self.parameters, digits)
        return "Coefficients:\n" + layout_named_vector(self.parameter_names, cells, gap=2)

    def r_text(self, digits: int | None = None) -> str:
        return f"\nCall:\n{self.call}\n\n{self.coefficients_text(model_digits(digits))}\n"
