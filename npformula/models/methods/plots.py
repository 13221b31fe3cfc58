"""Plots of parametric models, as methods."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.diagnostics.plots.basic import add_straight_lines
from npformula.diagnostics.plots.standard import diagnostic_panels
from npformula.effects.curves import add_fitted_curve
from npformula.effects.functions import predictor_effects
from npformula.graphics.looks import Pens
from npformula.graphics.options import plot_function


class _Curves:
    def lines(self, *, ax: Any = None, **look: Any) -> Any:
        """Add the curve of a fit with one predictor to the latest plot or to `ax`; it takes `col`, `lty` and `lwd`."""
        return add_fitted_curve(self, ax, look)


class LinearPlots(_Curves):
    """For ``lm`` and ``glm``."""

    @plot_function
    def plot(
        self,
        which: Any = (1, 2, 3, 5),
        *,
        caption: Any = None,
        sub_caption: str | None = None,
        id_n: int | None = 3,
        labels_id: Any = None,
        qqline: bool = True,
        cook_levels: Any = (0.5, 1.0),
        add_smooth: bool = True,
        iter_smooth: int | None = None,
        pens: Pens,
        ax: Any = None,
    ) -> Any:
        """Draw diagnostic plots, as R's ``plot.lm`` does; return the figure or, for one panel, its axes.

        Parameters
        ----------
        which : R's numbers for the panels: 1 residuals against fitted values, 2 Q-Q, 3 scale-location, 4 Cook's
            distances, 5 residuals against leverages, 6 Cook's distances against leverages.
        caption, sub_caption : a title for each of the six panels, and one for the figure.
        id_n, labels_id : how many extreme points to name, and names in place of the rows' own.
        qqline, cook_levels : whether the Q-Q plot has its line; the contours of Cook's distance in panel 5.
        add_smooth, iter_smooth : whether to add lowess curves, and their robust iterations (3, or 0 for `glm`).
        col, pch, cex, bg : the points' colour, symbol, size and fill; one for all, or one for each row.
        col_lines, lty, lwd : the look of the lowess curves.
        ax : the axes to draw on, one for each panel; or one axes or a figure, to be divided.

        Examples
        --------
        >>> figure = lm("prestige ~ income + education", data("Duncan")).plot(which=[1, 4])
        """
        names = {"caption": caption, "sub_caption": sub_caption, "id_n": id_n, "labels_id": labels_id}
        curves = {"qqline": qqline, "cook_levels": cook_levels, "add_smooth": add_smooth, "iter_smooth": iter_smooth}
        return diagnostic_panels(self, which, ax, pens=pens, **names, **curves)

    def abline(self: Any, *, ax: Any = None, **look: Any) -> Any:
        """Add the line of the intercept and the first slope to the latest plot or to `ax`, as R's ``abline`` does."""
        coefficients = self.parameters if self.design.intercept else np.append(0.0, self.parameters)
        return add_straight_lines(np.pad(coefficients, (0, int(len(coefficients) == 1))), ax=ax, **look)


class CategoricalPlots(_Curves):
    """For ``multinom`` and ``polr``."""

    def plot(self, predictors: Any = "~ .", **options: Any) -> Any:
        """Draw the classes' probabilities against each predictor, the others being typical; return the figure.

        It is the plot of `predictor_effects` with all the classes in each panel, and takes that plot's options, such as
        ``style="stacked"``.

        Examples
        --------
        >>> figure = multinom("partic ~ hincome + children", data("Womenlf")).plot()
        """
        defaults = {"main": ""} | ({} if "lines" in options else {"multiline": True})
        defaults |= {} if "confint" in options else {"ci_style": "auto"}
        return predictor_effects(self, predictors).plot(**defaults | options)
