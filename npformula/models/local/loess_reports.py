"""What is printed of loess fits: the summary, and the comparison of several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from npformula.conditions import ArgumentError
from npformula.core.distributions import f_tail
from npformula.fits.comparable import check_comparable
from npformula.inference.anova_table import AnovaTable, anova_text
from npformula.printing.numbers import format_number, round_decimals, signif
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Printable

if TYPE_CHECKING:
    from npformula.models.local.loess_fit import LoessFit


def heading_lines(fit: LoessFit, digits: int | None) -> list[str]:
    """Return the printed form of a fit, with which its summary opens."""
    scale = "Standard Error" if fit.settings.family == "gaussian" else "Scale Estimate"
    lines = [
        f"Call:\n{fit.call}\n",
        f"Number of Observations: {fit.n} ",
        f"Equivalent Number of Parameters: {format_number(round_decimals(fit.enp, 2))} ",
        f"Residual {scale}: {format_number(signif(fit.s, model_digits(digits)))} ",
    ]
    if fit.tuning is not None:
        lines.append(f"Span chosen by {fit.tuning.criterion}: {format_number(fit.span, model_digits(digits))} ")
    return lines


class LoessSummary(Printable):
    """Has `n`, `enp`, `s`, `trace_hat`, `one_delta` and `two_delta`."""

    def __init__(self, fit: LoessFit) -> None:
        self.fit, self.call, self.n, self.enp, self.s = fit, fit.call, fit.n, fit.enp, fit.s
        self.trace_hat, self.one_delta, self.two_delta = fit.trace_hat, fit.one_delta, fit.two_delta

    def r_text(self, digits: int | None = None) -> str:
        settings, control = self.fit.settings, self.fit.settings.control
        iterations = f"\t    iterations = {control.iterations}" if settings.family == "symmetric" else ""
        cell = f"\t  cell = {format_number(control.cell)}" if control.surface == "interpolate" else ""
        lines = [
            *heading_lines(self.fit, digits),
            f"Trace of smoother matrix: {format_number(round_decimals(self.trace_hat, 2))}  ({control.trace_hat})\n",
            "Control settings:",
            f"  span     :  {format_number(settings.span)} ",
            f"  degree   :  {settings.degree} ",
            f"  family   :  {settings.family}{iterations}",
            f"  surface  :  {control.surface}{cell}",
            f"  normalize:  {str(settings.normalize).upper()}",
            f" parametric:  {' '.join(map(str, settings.parametric)).upper()}",
            f"drop.square:  {' '.join(map(str, settings.drop_square)).upper()} ",
        ]
        return "\n".join(lines)


class LoessAnova(AnovaTable):
    """The table that compares loess fits, whose rows print as those of a matrix."""

    def body_text(self, digits: int | None = None, *, legend: bool = True) -> str:
        rows = [f"[{row + 1},]".rjust(len(f"[{len(self) + 1},]")) for row in range(len(self))]
        return anova_text(self.to_numpy(dtype=float), rows, list(self.columns), digits, legend)


def compare_fits(fits: Sequence[LoessFit]) -> LoessAnova:
    """Test each fit against the one before, on the scale of the fit with the most parameters."""
    check_comparable(fits)
    if any(fit.settings.control.statistics == "none" for fit in fits):
        raise ArgumentError('anova needs fits made without statistics="none"')
    enp, scales, first, second = np.array([(fit.enp, fit.s, fit.one_delta, fit.two_delta) for fit in fits]).T
    largest, sums = fits[int(enp.argmax())], scales**2 * first
    sum_changes, first_changes, second_changes = np.abs(np.diff([sums, first, second], prepend=np.nan))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = sum_changes / first_changes / largest.s**2
        tails = f_tail(ratios, first_changes**2 / second_changes, largest.interval_df)
    calls = [" ".join(str(fit.call).split("\n    ")).replace(",  ", ", ") for fit in fits]
    width = len(str(len(fits)))
    heading = [
        "\n".join(f"Model {number:>{width}}: {call}" for number, call in enumerate(calls, 1)),
        f"\nAnalysis of Variance:   denominator df {format_number(round_decimals(largest.interval_df, 2))}\n",
    ]
    columns = {"ENP": round_decimals(enp, 2), "RSS": sums, "F-value": ratios, "Pr(>F)": tails}
    return LoessAnova.of(columns, heading=heading)
