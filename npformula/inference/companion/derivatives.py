"""The value and exact gradient of an R expression, by the chain rule on its syntax tree."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from npformula.conditions import FormulaError, listing
from npformula.core.smoothing.binned import normal_density
from npformula.formulas.syntax import Apply, Chain, Constant, Group, Node, Unary

# Each function, then its derivative in terms of the argument x and the value y.
_RULES: dict[str, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    "exp": (np.exp, lambda x, y: y),
    "expm1": (np.expm1, lambda x, y: np.exp(x)),
    "log": (np.log, lambda x, y: 1 / x),
    "log1p": (np.log1p, lambda x, y: 1 / (1 + x)),
    "log2": (np.log2, lambda x, y: 1 / (x * math.log(2))),
    "log10": (np.log10, lambda x, y: 1 / (x * math.log(10))),
    "sqrt": (np.sqrt, lambda x, y: 0.5 / y),
    "abs": (np.abs, lambda x, y: x / y),
    "sin": (np.sin, lambda x, y: np.cos(x)),
    "cos": (np.cos, lambda x, y: -np.sin(x)),
    "tan": (np.tan, lambda x, y: 1 + y * y),
    "asin": (np.arcsin, lambda x, y: 1 / np.sqrt(1 - x * x)),
    "acos": (np.arccos, lambda x, y: -1 / np.sqrt(1 - x * x)),
    "atan": (np.arctan, lambda x, y: 1 / (1 + x * x)),
    "sinh": (np.sinh, lambda x, y: np.cosh(x)),
    "cosh": (np.cosh, lambda x, y: np.sinh(x)),
    "tanh": (np.tanh, lambda x, y: np.cosh(x) ** -2),
    "dnorm": (normal_density, lambda x, y: -x * y),
    "pnorm": (lambda x: scipy.special.ndtr(x), lambda x, y: normal_density(x)),
    "qnorm": (lambda x: scipy.special.ndtri(x), lambda x, y: 1 / normal_density(y)),
    "plogis": (lambda x: scipy.special.expit(x), lambda x, y: y * scipy.special.expit(-x)),
    "qlogis": (lambda x: scipy.special.logit(x), lambda x, y: 1 / (x * (1 - x))),
    "gamma": (lambda x: scipy.special.gamma(x), lambda x, y: y * scipy.special.digamma(x)),
    "factorial": (lambda x: scipy.special.gamma(x + 1), lambda x, y: y * scipy.special.digamma(x + 1)),
    "lgamma": (lambda x: scipy.special.gammaln(x), lambda x, y: scipy.special.digamma(x)),
    "digamma": (lambda x: scipy.special.digamma(x), lambda x, y: scipy.special.polygamma(1, x)),
    "trigamma": (lambda x: scipy.special.polygamma(1, x), lambda x, y: scipy.special.polygamma(2, x)),
}


@dataclass(frozen=True, repr=False, eq=False)
class Dual:
    """A number with its gradient, which for a constant is plain zero."""

    value: Any
    gradient: Any = 0.0

    def chained(self, slope: float) -> Any:
        """Return `slope` times the gradient. A constant contributes nothing, even where the slope is undefined."""
        return slope * self.gradient if np.any(self.gradient) else 0.0


def differentiate(node: Node, known: Callable[[Node], Dual | None]) -> Dual:
    """Evaluate `node`. `known` gives the parameters and constants, and None for any other part of the tree."""
    if (found := known(node)) is not None:
        return found
    match node:
        case Constant(float(value)):
            return Dual(np.float64(value))
        case Group(inner) | Unary("+", inner):
            return differentiate(inner, known)
        case Unary("-", operand):
            return _combine("-", Dual(0.0), differentiate(operand, known))
        case Chain(operands, operators) if set(operators) <= set("+-*/^"):
            result = differentiate(operands[0], known)
            for operator, operand in zip(operators, operands[1:], strict=True):
                result = _combine(operator, result, differentiate(operand, known))
            return result
        case Apply("log", (argument, base), (None, None | "base")):
            top, bottom = (_apply("log", differentiate(part, known)) for part in (argument, base))
            return _combine("/", top, bottom)
        case Apply(function, (argument,)) if function in _RULES:
            return _apply(function, differentiate(argument, known))
    raise FormulaError(
        f"'{node.text}' cannot be differentiated; use + - * / ^ and, with one argument, {listing(_RULES, len(_RULES))}"
    )


def _apply(function: str, x: Dual) -> Dual:
    evaluate, slope = _RULES[function]
    value = evaluate(x.value)
    return Dual(value, x.chained(slope(x.value, value)))


def _combine(operator: str, left: Dual, right: Dual) -> Dual:
    a, b = left.value, right.value
    if operator in "+-":
        sign = 1.0 if operator == "+" else -1.0
        value, slopes = a + sign * b, (1.0, sign)
    elif operator == "*":
        value, slopes = a * b, (b, a)
    elif operator == "/":
        value, slopes = a / b, (1 / b, -a / b / b)
    else:
        value, slopes = a**b, (b * a ** (b - 1), a**b * np.log(a))
    return Dual(value, left.chained(slopes[0]) + right.chained(slopes[1]))
