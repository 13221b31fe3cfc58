"""boot's ``boot.ci``."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from npformula.conditions import ArgumentError, FitError, choose, positive_number, warn
from npformula.core.arrays import Floats
from npformula.fits.call import call_text
from npformula.inference.intervals import chosen_coefficients
from npformula.printing.numbers import as_character, format_numbers, round_decimals
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Array, Printable, Table
from npformula.rbase.datasets import row_names
from npformula.resampling import limits
from npformula.resampling.replicates import Bootstrap, read_levels

Transformation = Callable[[Any], Any] | None

_HEADINGS = {
    "norm": "     Normal        ",
    "basic": "     Basic         ",
    "stud": "   Studentized     ",
    "perc": "    Percentile     ",
    "bca": "      BCa          ",
}
_FEW = 10  # an endpoint that rests on this few of the most extreme replicates is unstable


def boot_ci(
    boot_out: Bootstrap,
    conf: Any = 0.95,
    type: Any = "all",
    index: Any = None,
    *,
    var_t0: float | None = None,
    var_t: Any = None,
    t0: float | None = None,
    t: Any = None,
    L: Any = None,
    h: Transformation = None,
    hdot: Transformation = None,
    hinv: Transformation = None,
) -> BootstrapLimits:
    """Find confidence intervals from the result of `boot` or `Boot`, as boot's ``boot.ci`` does.

    Parameters
    ----------
    conf : one level or several.
    type : any of ``"norm"``, ``"basic"``, ``"stud"``, ``"perc"`` and ``"bca"``, or ``"all"``.
    index : the statistic's name or 0-based position; or a pair, of which the second is its variance. As in R, the
        default is the first two, so give `index` unless the second statistic is the variance of the first.
    var_t0, var_t, t0, t : the variance and the statistic, and their replicates, in place of those that `index` picks.
    L : each row's influence on the statistic, for the BCa interval.
    h, hdot, hinv : a transformation on whose scale to work, its derivative, and its inverse.

    Examples
    --------
    >>> set_seed(1)
    >>> means = boot(data("cars")["dist"].to_numpy(), lambda dist, rows: dist[rows].mean(), R=999)
    >>> boot_ci(means, type="bca").bca
         [,1]  [,2]   [,3]  [,4]  [,5]
    [1,] 0.95 34.28 982.53 36.54 50.34
    """
    if not isinstance(boot_out, Bootstrap):
        raise ArgumentError("'boot_out' must be the result of boot or Boot")
    if not all(part is None or callable(part) for part in (h, hdot, hinv)):
        raise ArgumentError("'h', 'hdot' and 'hinv' must be functions")
    levels, asked = read_levels(conf, "conf"), [choose("type", each, [*_HEADINGS, "all"]) for each in np.ravel(type)]
    plain = _Subject.read(boot_out, index, t0, t, var_t0, var_t)
    subject = plain.transformed(h, hdot)
    known = np.isfinite(subject.t)
    if not (np.isfinite(subject.t0) and known.any()) or np.ptp(subject.t[known]) <= 1e-14 * abs(subject.t0):
        raise FitError("all values of t are equal or missing, so no confidence interval can be calculated")
    found = {}
    for name in _HEADINGS if "all" in asked else [name for name in _HEADINGS if name in asked]:
        if name == "stud" and not subject.has_variances:
            warn("bootstrap variances needed for studentized intervals")
        elif name in ("perc", "bca"):
            if name in asked or name == "perc" or boot_out.sim in ("ordinary", "balanced"):
                quantiles = plain.limits(name, levels, boot_out, L)
                found[name] = quantiles if h is None else replace(quantiles, values=_apply(h, quantiles.values))
        else:
            # As in R, the normal interval uses a variance only if it was given outright.
            used = replace(subject, var_t0=None) if name == "norm" and var_t0 is None else subject
            found[name] = used.limits(name, levels, boot_out, L)
    if not found:
        raise ArgumentError("there is no interval to give: choose a 'type', and for 'stud' give the variances")
    back = hinv or (lambda value: value)
    found = {name: replace(each, values=np.sort(_apply(back, each.values), axis=1)) for name, each in found.items()}
    options = {"conf": None if np.array_equal(conf, 0.95) else conf, "type": None if asked == ["all"] else type}
    options |= {"index": index, "var_t0": var_t0, "var_t": var_t, "t0": t0, "t": t, "L": L}
    call = call_text("boot.ci", boot_out=boot_out, **options, h=h, hdot=hdot, hinv=hinv)
    estimate = float(_apply(back, np.array([subject.t0]))[0])
    return BootstrapLimits(int(known.sum()), estimate, call, levels, found, h is not None, hinv is not None)


@dataclass(frozen=True, repr=False, eq=False)
class _Subject:
    """The statistic that the intervals are for."""

    t0: float
    t: Floats
    var_t0: float | None
    var_t: Floats | None
    position: int | None  # among the bootstrap's statistics; None for the user's own replicates

    @classmethod
    def read(cls, source: Bootstrap, index: Any, t0: Any, t: Any, var_t0: Any, var_t: Any) -> _Subject:
        if (t0 is None) != (t is None):
            raise ArgumentError("'t' and 't0' must be supplied together")
        if var_t0 is not None:
            positive_number("var_t0", var_t0)
        if index is None:
            index = range(min(2, len(source.original)))
        try:
            position, *others = chosen_coefficients(source.labels, index)
        except ValueError:
            last = len(source.original) - 1
            raise ArgumentError(f"'index' must name a statistic, or give its position from 0 to {last}") from None
        own = t is None
        if own:
            t0, t = source.original[position], source.t[:, position]
            if others:
                var_t0 = source.original[others[0]] if var_t0 is None else var_t0
                var_t = source.t[:, others[0]] if var_t is None else var_t
        variance = None if var_t0 is None else float(_sized(var_t0, 1, "var_t0")[0])
        variances = None if var_t is None else _sized(var_t, source.R, "var_t")
        t = _sized(t, source.R, "t")
        return cls(float(_sized(t0, 1, "t0")[0]), t, variance, variances, position if own else None)

    @property
    def has_variances(self) -> bool:
        return self.var_t0 is not None and self.var_t0 > 0 and self.var_t is not None and bool((self.var_t > 0).any())

    def transformed(self, h: Transformation, hdot: Transformation) -> _Subject:
        both = np.append(self.t0, self.t)
        values, slopes = (
            both if h is None else _apply(h, both),
            np.ones(len(both)) if hdot is None else _apply(hdot, both),
        )
        var_t0 = None if self.var_t0 is None else self.var_t0 * slopes[0] ** 2
        var_t = None if self.var_t is None else self.var_t * slopes[1:] ** 2
        return replace(self, t0=values[0], t=values[1:], var_t0=var_t0, var_t=var_t)

    def limits(self, name: str, levels: Floats, source: Bootstrap, influence: Any) -> limits.Limits:
        known = np.isfinite(self.t)
        t = self.t[known]
        if name == "norm":
            return limits.normal_limits(t, self.t0, levels, self.var_t0)
        if name == "basic":
            return limits.basic_limits(t, self.t0, levels)
        if name == "perc":
            return limits.percentile_limits(t, levels)
        if name == "stud":
            assert self.var_t is not None
            assert self.var_t0 is not None
            return limits.studentized_limits(t, self.t0, levels, self.var_t[known], self.var_t0)
        return limits.bca_limits(t, self.t0, levels, self._influence(source, influence))

    def _influence(self, source: Bootstrap, given: Any) -> Floats:
        if given is not None:
            return read_numbers(given, "L").ravel()
        found = source.influence_on(self.t) if self.position is None else source.influence(self.position)
        if found is None:
            raise FitError("a BCa interval for your own 't' needs more replicates than rows, or the influence 'L'")
        return found


@dataclass(frozen=True, repr=False, eq=False)
class BootstrapLimits(Printable):
    """Has `R`, `t0`, and for each type asked for a matrix: `normal`, `basic`, `student`, `percent` or `bca`.

    A row holds the level, the ranks of the replicates used (but not in `normal`), and the two limits.
    """

    R: int
    t0: float
    call: str
    levels: Floats
    intervals: dict[str, limits.Limits]
    is_transformed: bool
    is_restored: bool

    normal = property(lambda self: self._matrix("norm"))
    basic = property(lambda self: self._matrix("basic"))
    student = property(lambda self: self._matrix("stud"))
    percent = property(lambda self: self._matrix("perc"))
    bca = property(lambda self: self._matrix("bca"))

    def tidy_columns(self) -> dict[str, Any]:
        low, high = np.vstack([each.values for each in self.intervals.values()]).T
        types, levels = np.repeat(list(self.intervals), len(self.levels)), np.tile(self.levels, len(self.intervals))
        return {"type": types, "conf.level": levels, "conf.low": low, "conf.high": high}

    def as_data_frame(self) -> Table:
        """Return a row for each type and level."""
        return Table(self.tidy_columns(), index=row_names(len(self.intervals) * len(self.levels)))

    def r_text(self, digits: int | None = None) -> str:
        names, values = list(self.intervals), np.array([each.values for each in self.intervals.values()])
        # R rounds the limits to suit the estimate, and formats them together with the percentages.
        decimals = 4 - int(np.searchsorted([1, 10, 100, 1000], abs(self.t0), side="right"))
        cells = format_numbers(round_decimals(np.append(values, 100 * self.levels), decimals))[: values.size]
        pairs = dict(zip(names, np.reshape(cells, values.shape), strict=True))
        half = len(names) if len(names) < 4 else len(names) - 2
        blocks = [
            "\n".join(
                [" ".join(["Level", *(_HEADINGS[name] for name in group)])]
                + [
                    " ".join(
                        [
                            f"{as_character(100 * level)}%  ",
                            *("({}, {} )  ".format(*pairs[name][row]) for name in group),
                        ]
                    )
                    for row, level in enumerate(self.levels)
                ]
            )
            for group in (names[:half], names[half:])
            if group
        ]
        opening = f"BOOTSTRAP CONFIDENCE INTERVAL CALCULATIONS\nBased on {self.R} bootstrap replicates\n"
        return "\n".join([opening, f"CALL : \n{self.call}\n", "Intervals : ", "\n\n".join(blocks), *self._notes()])

    def _notes(self) -> list[str]:
        notes = {
            (False, False): "Calculations and Intervals on Original Scale",
            (True, False): "Calculations and Intervals on  Transformed Scale",
            (True, True): "Calculations on Transformed Scale;  Intervals on Original Scale",
            (False, True): "Calculations on Original Scale but Intervals Transformed",
        }[self.is_transformed, self.is_restored].splitlines()
        for name, each in self.intervals.items():
            if each.ranks is not None:
                title, ranks = _HEADINGS[name].strip(), round_decimals(each.ranks, 2)
                depth = min(ranks.min(), self.R + 1 - ranks.max())
                notes += [f"Warning : {title} Intervals used Extreme Quantiles"] * bool(depth <= 1)
                word = title if name == "bca" else title.lower()
                notes += [f"Some {word} intervals may be unstable"] * bool(depth <= _FEW)
        return notes

    def _matrix(self, name: str) -> Array | None:
        if name not in self.intervals:
            return None
        each = self.intervals[name]
        ranks = [] if each.ranks is None else [round_decimals(each.ranks, 2)]
        return Array(np.column_stack([self.levels, *ranks, each.values]))


def _apply(function: Callable[[Any], Any], values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.broadcast_to(np.asarray(function(values), dtype=float), values.shape)


def _sized(values: Any, count: int, name: str) -> Floats:
    numbers = read_numbers(values, name).ravel()
    if len(numbers) != count:
        raise ArgumentError(f"'{name}' must have {count} value{'s' * (count > 1)}, not {len(numbers)}")
    return numbers
