"""Residuals against each term, with tests of curvature."""

from __future__ import annotations

from typing import Any

import numpy as np

from npformula.conditions import choose
from npformula.core.arrays import Floats, map_chunks, one_blas_thread
from npformula.core.distributions import chisq_tail, f_tail
from npformula.core.grouped import column_products, keep_rows
from npformula.core.least_squares import linear_predictor
from npformula.diagnostics.plots.groups import draw_boxes, draw_points, each_group
from npformula.diagnostics.plots.smooths import Smoother, draw_polynomial
from npformula.diagnostics.plots.subject import Subject, with_columns
from npformula.graphics import legends, marks
from npformula.graphics.looks import Pens
from npformula.graphics.options import Drawn, plot_function
from npformula.printing.coefficients import format_coefficient_table
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Table
from npformula.rbase.show import labels_of
from npformula.rbase.values import Categories

_KINDS = ["pearson", "working", "response", "deviance", "rstudent", "rstandard"]
_HEADINGS = ["Test stat", "Pr(>|Test stat|)"]


class CurvatureTests(Table):
    """A test statistic and its p-value for each term. What is computed from it is an ordinary `Table`."""

    def r_text(self, digits: int | None = None) -> str:
        if self.empty or list(self.columns) != _HEADINGS:
            return super().r_text(digits)
        values, digits = self.to_numpy(dtype=float), model_digits(digits, fewer=2)
        options = {"estimates": (), "statistics": [0], "has_p_value": True, "na": ""}
        return format_coefficient_table(values, labels_of(self.index), _HEADINGS, digits, **options)  # type: ignore[arg-type]


@plot_function
def residual_plots(
    model: Any,
    terms: Any = "~ .",
    *,
    fitted: bool = True,
    type: str = "pearson",
    groups: Any = None,
    linear: bool = True,
    quadratic: bool | None = None,
    smooth: Any = None,
    id: Any = False,
    AsIs: bool = True,
    tests: bool = True,
    plot: bool = True,
    pens: Pens,
    layout: Any = None,
    ax: Any = None,
) -> Drawn:
    """Plot residuals against each term and the fitted values, and test for curvature, as car's ``residualPlots`` does.

    Parameters
    ----------
    model : a fit from `lm` or `glm`.
    terms, groups : a formula such as ``"~ . - age"`` or ``"~ 1 | type"``, or names; a variable to colour the points by.
    fitted, AsIs : whether to plot against the fitted values, and against terms in ``I()``.
    type : ``"pearson"``, ``"working"``, ``"response"``, ``"deviance"``, ``"rstudent"`` or ``"rstandard"``.
    linear, quadratic, smooth : the lines to add: by default a parabola for `lm`, and a loess smooth for `glm`.
    tests : whether to test the square of each regressor and, for `lm`, of the fitted values, which is Tukey's test.
    plot : if False, return the table of tests and draw nothing.
    id, col, pch, cex, col_lines, lty, lwd, layout, ax : as in `av_plots`.

    Returns
    -------
    The figure, which prints as the table of tests; that table is its `result`.

    Examples
    --------
    >>> residual_plots(lm("prestige ~ income + education", data("Duncan")))
               Test stat Pr(>|Test stat|)
    income       -0.1129           0.9107
    education     0.6725           0.5050
    Tukey test   -0.0810           0.9355
    """
    subject, kind = Subject(model, "residual_plots"), choose("type", type, _KINDS)
    chosen, grouping = subject.terms_and_groups(terms, groups)
    chosen = [term for term in chosen if AsIs or not subject.terms.labels[term].startswith("I(")]
    table = curvature_tests(subject, chosen, fitted=fitted) if tests and grouping is None else None
    if not plot:
        return Drawn([], table)
    y, identifier = subject.shown(_residuals(subject, kind)), subject.identifier(id, "r")
    smoother = Smoother.read(subject.is_glm if smooth is None else smooth)
    quadratic = not subject.is_glm and grouping is None if quadratic is None else quadratic
    axes = subject.horizontal_axes(chosen, fitted=fitted, linear_part=True)
    panels = subject.panels(len(axes), ax, layout)
    for panel, (name, x) in zip(panels, axes, strict=True):
        if isinstance(x, Categories):
            draw_boxes(panel, x, y)
        else:
            draw_points(panel, x, y, subject.pens(pens, grouping), grouping)
            for series, _, rows in each_group(grouping):
                look = pens.line(series, as_points=series is not None)
                if linear and grouping is not None:
                    draw_polynomial(panel, x[rows], y[rows], 1, **{"linestyle": "--", **look})
                if quadratic:
                    draw_polynomial(panel, x[rows], y[rows], 2, **look)
                smoother.draw(panel, x[rows], y[rows], **pens.line(1) if quadratic and series is None else look)
            identifier.draw(panel, x, y, subject.rows)
        if linear and grouping is None:
            marks.reference_line(panel, h=0)
        subject.name_axes(panel, name, f"{kind.capitalize()} residuals")
    legends.shared_legend(panels, grouping and grouping.name)
    return Drawn(panels, table)


def curvature_tests(subject: Subject, terms: list[int], *, fitted: bool) -> CurvatureTests | None:
    """Test the addition of each term's square: by t for ``lm``, and by the likelihood ratio for ``glm``."""
    variables = {subject.terms.labels[term]: subject.variable(term) for term in terms}
    if fitted and not subject.is_glm:
        variables["Tukey test"] = subject.predictor
    tested = [name for name, x in variables.items() if not isinstance(x, Categories) and x.ndim == 1]
    if not variables:
        return None
    rows = dict.fromkeys(variables, (np.nan, np.nan))
    squares = np.empty((subject.fit.design.rows, len(tested)), order="F")
    for name, square in zip(tested, squares.T, strict=True):
        x: Any = variables[name]
        # Centring changes nothing where the model holds x and a constant, and spares digits if x lies far from zero.
        is_spanned = subject.fit.design.intercept and (name != "Tukey test" or subject.fit.design.offset is None)
        np.square(np.subtract(x, x.mean() if is_spanned else 0.0, out=square), out=square)
    if subject.is_glm:
        rows |= {name: _likelihood_ratio(subject, square) for name, square in zip(tested, squares.T, strict=True)}
    elif tested and (df := subject.fit.df_residual() - 1) > 0:
        for name, ratio in zip(tested, _t_values(subject, squares), strict=True):
            rows[name] = ratio, float(f_tail(ratio**2, 1, np.inf if name == "Tukey test" else df))
    return CurvatureTests(np.array(list(rows.values())), index=list(rows), columns=_HEADINGS)


def _residuals(subject: Subject, kind: str) -> Floats:
    if kind in ("rstudent", "rstandard"):
        return subject.influence.studentized if kind == "rstudent" else subject.influence.standardized()
    return subject.fit.residual_values(kind)


def _t_values(subject: Subject, extra: Floats) -> Floats:
    """Return the t value that each column would have if it alone were added, or NaN if it adds nothing."""
    fit, design = subject.fit, subject.fit.design
    weights = None if design.weights is None else design.weights[:, None]
    z, whitening = fit.basis.factored(design.matrix, design.weights)
    with one_blas_thread(z.size):
        weighted = extra if weights is None else extra * weights
        products = map_chunks(lambda rows: column_products(keep_rows(z, rows), weighted[rows]), *z.shape)
        effects = whitening.T @ np.sum(products, axis=0)
        left = linear_predictor(z, whitening @ -effects)
        left += extra
        weighted = left if weights is None else left * weights
        lengths = np.einsum("ij,ij->j", weighted, left)
        gains = fit.residual_values("response") @ weighted / np.sqrt(lengths)
    ratios = gains / np.sqrt((fit.deviance() - gains**2) / (fit.df_residual() - 1))
    return np.where(lengths > 1e-18 * np.square(effects).sum(axis=0), ratios, np.nan)


def _likelihood_ratio(subject: Subject, extra: Floats) -> tuple[float, float]:
    fit: Any = subject.fit
    wider = with_columns(fit.design, extra[:, None])
    estimate = fit.refit(wider, np.append(fit.parameters, 0.0))
    if estimate.rank == fit.rank or (fit.has_dispersion and fit.df_residual() < 2):
        return np.nan, np.nan
    statistic = max(fit.deviance() - estimate.deviance, 0.0)
    if fit.has_dispersion:
        squares = wider.row_weights * np.square(wider.y - estimate.mean) / fit.family.variance(estimate.mean)
        statistic /= squares.sum() / (fit.df_residual() - 1)
    return statistic, float(chisq_tail(statistic, 1))
