"""Nested dichotomies: a response with several classes, modelled by a separate logit for each split of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from npformula.conditions import ArgumentError, ConvergenceWarning, DataError, listing, warn
from npformula.core.arrays import Floats
from npformula.core.irls import IrlsEstimate, irls
from npformula.core.least_squares import linear_predictor
from npformula.core.separation import Separation, glm_separation
from npformula.fits.call import Call, model_function
from npformula.formulas.design import Design
from npformula.formulas.frame import ModelFrame
from npformula.formulas.syntax import Apply, Chain, Constant, Node
from npformula.models.regression.categorical import (
    CategoricalModel,
    CategoricalSummary,
    class_codes,
    class_design,
    occupied_classes,
)
from npformula.models.regression.families import binomial
from npformula.models.regression.glm import glm
from npformula.models.regression.separation import warn_of_separation
from npformula.printing.coefficients import format_coefficient_table
from npformula.printing.settings import model_digits
from npformula.rbase.columns import label_of
from npformula.rbase.containers import Table
from npformula.rbase.show import frame_text

_LOGIT = binomial()
_HEADINGS = ["Estimate", "Std. Error", "z value", "Pr(>|z|)"]

Split = tuple[tuple[str, ...], tuple[str, ...]]  # the classes that count as failure, and as success


@model_function("nestedLogit")
def nested_logit(
    call: Call,
    *,
    dichotomies: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str = "omit",
    contrasts: dict[str, Any] | None = None,
) -> NestedFit:
    """Fit a logit model to each of a set of nested splits of the response's classes.

    In R this is a ``glm`` for each split. Here they make one fit, which predicts every class's probability and can be
    compared with `multinom` and `polr` by `AIC`.

    Parameters
    ----------
    formula, data, weights, subset, na_action, contrasts : as in `multinom`.
    dichotomies : a dict that gives each split a name and a pair of its sides, the second of which is the success; or
        nested pairs, such as ``["a", ["b", "c"]]``. By default each class in turn is split from the later ones, which
        gives the continuation-ratio model.

    Examples
    --------
    >>> splits = {"work": ["not.work", ["parttime", "fulltime"]], "full": ["parttime", "fulltime"]}
    >>> nested_logit("partic ~ hincome + children", data("Womenlf"), dichotomies=splits).coef().round(3)
         (Intercept) hincome childrenpresent
    work       1.336  -0.042          -1.576
    full       3.478  -0.107          -2.651
    """
    return NestedFit(call, call.frame(), dichotomies)


@dataclass(frozen=True, repr=False, eq=False)
class NestedEstimate:
    parts: tuple[IrlsEstimate, ...]

    @cached_property
    def coefficients(self) -> Floats:
        return np.array([part.coefficients for part in self.parts])

    @property
    def deviance(self) -> float:
        return sum(part.deviance for part in self.parts)

    @property
    def rank(self) -> int:
        return sum(part.rank for part in self.parts)

    @property
    def converged(self) -> bool:
        return all(part.converged for part in self.parts)

    @property
    def covariance_root(self) -> Floats:
        """The likelihood is a product over the splits, so their estimates are uncorrelated."""
        return scipy.linalg.block_diag(*(part.solution.basis.root for part in self.parts))


class NestedFit(CategoricalModel):
    """What `nested_logit` returns. It has `dichotomies`, and `models`, which holds each one's `glm`."""

    estimate: NestedEstimate
    comparison_title = "Nested Dichotomies"

    def __init__(self, call: Call, frame: ModelFrame, dichotomies: Any) -> None:
        super().__init__(call, frame)
        response = occupied_classes(frame)
        self.classes = response.levels
        if len(self.classes) < 2:
            raise DataError(
                f"two or more classes are needed, but '{frame.response_label}' is always {listing(self.classes)}"
            )
        self.dichotomies = _read_dichotomies(dichotomies, self.classes)
        # For each split and class: -1 for failure, 1 for success, and 0 if the class is not in the split.
        self._sides = np.array(
            [[(level in high) - (level in low) for level in self.classes] for low, high in self.dichotomies.values()]
        )
        self.design = class_design(frame, response)
        self.estimate = self.refit(self.design)
        self.separated = warn_of_separation(self, self.estimate)
        if unfinished := [
            name for name, part in zip(self.dichotomies, self.estimate.parts, strict=True) if not part.converged
        ]:
            warn(f"nested_logit did not converge for {listing(unfinished)}", ConvergenceWarning)

    def _binary_designs(self, design: Design) -> list[Design]:
        signs = self._sides[:, class_codes(design)]
        return [replace(design, y=(sign > 0).astype(float)).take(sign != 0) for sign in signs]

    def refit(self, design: Design, start: Floats | None = None) -> NestedEstimate:
        starts: Any = [None] * len(self._sides) if start is None else start.reshape(len(self._sides), -1)
        parts = []
        for name, part, own in zip(self.dichotomies, self._binary_designs(design), starts, strict=True):
            if not part.observations:
                raise DataError(f"no rows are left for the dichotomy '{name}'")
            parts.append(irls(part.matrix, part.y, _LOGIT, part.weights, part.offset, start=own))
        return NestedEstimate(tuple(parts))

    def separation(self, estimate: NestedEstimate, design: Design) -> Separation | None:
        directions, gaining = [], np.zeros(design.rows, dtype=bool)
        for part, own, sides in zip(self._binary_designs(design), estimate.parts, self._sides, strict=True):
            if found := glm_separation(part.matrix, part.y, part.weights, _LOGIT, own):
                directions.append(found.direction)
                gaining[sides[class_codes(design)] != 0] |= found.gaining
        return Separation(np.column_stack(directions), gaining) if directions else None

    def mean(self, estimate: NestedEstimate, design: Design) -> Floats:
        odds = linear_predictor(design.matrix, estimate.coefficients.T, design.offset)
        success, failure = scipy.special.log_expit(odds), scipy.special.log_expit(-odds)
        return np.exp(success @ (self._sides > 0) + failure @ (self._sides < 0))

    def mean_jacobian(self, design: Design) -> Floats:
        successes = scipy.special.expit(linear_predictor(design.x, self.estimate.coefficients.T, design.offset))
        scores = (self._sides.T > 0) - np.abs(self._sides.T) * successes[:, None, :]
        by_predictor = self.mean(self.estimate, design)[:, :, None] * scores
        return (by_predictor[..., None] * design.x[:, None, None, :]).reshape(design.rows, len(self.classes), -1)

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(f"{split}:{name}" for split in self.dichotomies for name in self.design.names)

    def coef(self) -> Table:
        """Return a row of coefficients for each dichotomy."""
        return Table(
            self.estimate.coefficients, index=list(self.dichotomies), columns=list(self.design.names), copy=True
        )

    @cached_property
    def models(self) -> dict[str, Any]:
        """The `glm` of each dichotomy, on the rows of its classes."""
        tree, response, models = self.frame.terms.tree, self.frame.terms.response, {}
        assert isinstance(tree, Chain) and response is not None
        arguments = {name: value for name, value in self.call.arguments.items() if name != "dichotomies"}
        for (name, (_, high)), sides in zip(self.dichotomies.items(), self._sides, strict=True):
            rows = self.frame.rows.positions[sides[class_codes(self.design)] != 0]
            call = replace(
                self.call,
                function=glm,
                formula=Chain((_is_among(response, high), tree.operands[1]), ("~",)),
                arguments=arguments | {"family": binomial, "subset": rows},
                names=self.call.names | {"subset": name},
            )
            models[name] = call.run()
        return models

    def to_statsmodels(self) -> dict[str, Any]:
        """Return statsmodels' ``GLM`` results for each dichotomy."""
        return {name: model.to_statsmodels() for name, model in self.models.items()}

    def summary(self, *, digits: int | None = None, correlation: bool = False) -> NestedSummary:
        """Return a table of coefficients for each dichotomy and, if asked, the estimates' correlations."""
        return NestedSummary(self, digits, correlation)

    def tidy_columns(self) -> dict[str, Any]:
        return self.tidy_by_equation("response", list(self.dichotomies))

    def describe(self, name: str) -> str:
        """Say which classes a dichotomy sets against which."""
        low, high = self.dichotomies[name]
        return f"{name}: {{{', '.join(high)}}} against {{{', '.join(low)}}}"

    def r_text(self, digits: int | None = None) -> str:
        splits, table = "\n".join(map(self.describe, self.dichotomies)), frame_text(self.coef(), digits)
        return f"Call:\n{self.call}\n\n{splits}\n\nCoefficients:\n{table}\n\n{self.criteria_text()}"


class NestedSummary(CategoricalSummary):
    """Has `coefficients`, `deviance` and `AIC`."""

    fit: NestedFit

    @property
    def coefficients(self) -> Table:
        return Table(self.fit.wald_table(), index=list(self.fit.parameter_names), columns=_HEADINGS)

    def coef(self) -> Table:
        return self.coefficients

    def r_text(self, digits: int | None = None) -> str:
        fit, digits = self.fit, model_digits(digits or self.digits)
        tables = (
            f"{fit.describe(name)}\n{format_coefficient_table(table, fit.design.names, _HEADINGS, digits)}\n\n"
            for name, table in zip(fit.dichotomies, np.split(fit.wald_table(), len(fit.dichotomies)), strict=True)
        )
        return f"Call:\n{self.call}\n\n{''.join(tables)}{fit.criteria_text()}{self.correlation_text(digits)}"


def _is_among(response: Node, levels: tuple[str, ...]) -> Node:
    text = Apply("as.character", (response,), (None,))
    return Chain((text, Apply("c", tuple(map(Constant, levels)), (None,) * len(levels))), ("%in%",))


def _read_dichotomies(given: Any, classes: tuple[str, ...]) -> dict[str, Split]:
    """Return the splits by name, having checked that they take the classes apart one pair at a time."""
    if given is None:
        return {f"above {level}": ((level,), classes[at + 1 :]) for at, level in enumerate(classes[:-1])}
    if isinstance(given, Mapping):
        splits = {str(name): _split(pair) for name, pair in given.items()}
    else:
        splits = {"+".join(_split(pair)[1]): _split(pair) for pair in _pairs(given)}
    wholes = sorted(sorted(low + high) for low, high in splits.values())
    needed = sorted([sorted(classes), *(sorted(side) for split in splits.values() for side in split if len(side) > 1)])
    if wholes != needed:
        raise ArgumentError(
            f"'dichotomies' must split the classes {listing(classes)} in two, and then each side again, until every "
            "class stands alone"
        )
    return splits


def _pairs(tree: Any) -> list[Any]:
    _split(tree)
    return [tree, *(pair for side in tree if len(_leaves(side)) > 1 for pair in _pairs(side))]


def _split(pair: Any) -> Split:
    if not (isinstance(pair, (list, tuple)) and len(pair) == 2 and all(map(_leaves, pair))):
        raise ArgumentError(f"each of the 'dichotomies' must be a pair of classes or of lists of them, not {pair!r}")
    return _leaves(pair[0]), _leaves(pair[1])


def _leaves(side: Any) -> tuple[str, ...]:
    return (
        tuple(leaf for part in side for leaf in _leaves(part)) if isinstance(side, (list, tuple)) else (label_of(side),)
    )
