"""Any string gives a model or one of our errors: never another exception, a leaked warning, or running code."""

import warnings

import numpy as np
import pytest

from npformula import lm
from npformula.conditions import NpformulaError, NpformulaWarning
from npformula.formulas.registry import FUNCTIONS

RANDOM = np.random.default_rng(0)
FRAME = {
    "y": RANDOM.normal(size=30),
    "x": RANDOM.normal(size=30),
    "k": np.arange(30) % 5,
    "gap": np.where(np.arange(30) % 7, RANDOM.random(30), np.nan),
    "g": list("abc") * 10,
    "ok": np.arange(30) % 2 == 0,
    "when": np.arange(30).astype("datetime64[D]"),
}
ATOMS = [
    *FRAME,
    "x",
    "x",
    "k",
    "0",
    "1",
    "2",
    "3",
    "-1",
    "0.5",
    "1e300",
    "1e9",
    "NA",
    "NULL",
    "TRUE",
    "Inf",
    "'a'",
    "''",
    ".",
    "pi",
    "as.Date(when)",
    "'%m'",
]
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "==", "<", "&", "|", "~"]
KEYWORDS = ["", "", "", "", "df=", "degree=", "levels=", "labels=", "knots=", "raw=", "ref=", "na.rm=", "base=", "x="]
DEBRIS = [
    *ATOMS,
    *OPERATORS,
    *"()(),`\"'\\[]{}$@#;=!_\n\0é²∼ˆ“”",
    "__import__",
    "::",
    "\\u",
    "\\ud800",
    "0x",
    "1L",
    "function",
]


def expression(random, depth):
    def any_of(choices):
        return choices[random.integers(len(choices))]

    kind = random.integers(6) if depth else 0
    if kind == 0:
        return any_of(ATOMS)
    if kind == 1:
        return f"{any_of(['', '-', '!'])}({expression(random, depth - 1)})"
    if kind == 2:
        return f"{expression(random, depth - 1)} {any_of(OPERATORS)} {expression(random, depth - 1)}"
    if kind == 3 and random.integers(2):
        target = any_of(["x", "g", "cbind(x, k)", "poly(x, 2)", expression(random, depth - 1)])
        return target + any_of(["[{}]", "[[{}]]", "[, {}]", "[{}, ]", "[]"]).format(expression(random, depth - 1))
    arguments = [
        any_of(KEYWORDS) + expression(random, random.integers(depth)) for _ in range(any_of([0, 1, 1, 1, 2, 2, 2, 3]))
    ]
    return f"{any_of(sorted(FUNCTIONS))}({', '.join(arguments)})"


def random_formula(seed):
    random = np.random.default_rng(seed)
    if seed % 4 == 0:
        return "y ~ " * random.integers(2) + "".join(random.choice(DEBRIS, random.integers(12)))
    return f"{'y' if seed % 7 else expression(random, 1)} ~ {expression(random, 3)}"


def gives_a_model(formula):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", NpformulaWarning)
        try:
            fit = lm(formula, FRAME)
            return bool(str(fit.summary())) and len(fit.predict(FRAME)) == 30
        except NpformulaError:
            return False


def test_random_formulas():
    outcomes = [gives_a_model(random_formula(seed)) for seed in range(4000)]
    assert 200 < sum(outcomes) < 3800


@pytest.mark.parametrize(
    "call", ["exec('{}')", "eval('{}')", "__import__('os')", "`open`('x', 'w')", "base::eval('{}')"]
)
def test_nothing_is_run(call, tmp_path):
    canary = tmp_path / "ran"
    assert not gives_a_model("y ~ " + call.format(f'open("{canary}", "w")'))
    assert not canary.exists()
