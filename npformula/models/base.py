"""The methods that models share, each a plain call to a tool in the layers below."""

from __future__ import annotations

from typing import Any

from npformula.fits.fit import Fit
from npformula.rbase.containers import Vector


class Model(Fit):
    """The base of every model that users can fit."""

    def fitted(self) -> Any:
        """Return the fitted values, or for several classes their probabilities."""
        return self.labelled(self.frame, self.response_at(self.frame))

    @property
    def fitted_values(self) -> Any:
        return self.fitted()

    def predict(self, newdata: Any = None) -> Any:
        """Return the expected response of each row of `newdata`, or of the fit's own rows."""
        frame = self.frame.at(newdata)
        return self.labelled(frame, self.response_at(frame))

    def residuals(self) -> Any:
        """Return the observed values less the fitted ones."""
        return self.labelled(self.frame, self.observed() - self.response_at(self.frame))

    def labelled(self, frame: Any, values: Any) -> Any:
        """Label what `response_at` gave for a frame."""
        return frame.rows.vector(values) if self.classes is None else frame.rows.table(values, self.classes)

    def weights(self) -> Vector | None:
        """Return the prior weights, or None if there are none."""
        return None if self.frame.weights is None else self.frame.rows.vector(self.frame.weights)
