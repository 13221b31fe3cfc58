"""Reading, running and comparing the cases that README.md describes."""

import ast
import contextlib
import io
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent / "cases"
NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?(?![\w.])")


@dataclass
class Case:
    name: str
    mode: str
    argument: str
    lines: list[str]

    def part(self, prefix):
        return "\n".join(line[len(prefix) + 1 :] for line in self.lines if line.startswith(prefix))


def read_cases(path):
    """Return the text before the first case, and the cases."""
    opening, *blocks = re.split(r"^## ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    cases = []
    for block in blocks:
        heading, *lines = block.rstrip("\n").split("\n")
        cases.append(Case(*[*heading.split(maxsplit=2), "", ""][:3], lines))
    return opening, cases


def run_python(source):
    """Run as at the prompt, and return what was printed."""

    def values(*items):
        for item in items:
            numbers = np.asarray(item, dtype=float).ravel(order="F")
            print(" ".join(f"{number:.12g}" for number in numbers).replace("nan", "NA").replace("inf", "Inf"))

    scope = {"np": np, "pd": pd, "values": values, "words": lambda items: print(*items, sep="\n")}
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        for statement in ast.parse("from npformula import *\n" + source).body:
            echoes = isinstance(statement, ast.Expr)
            tree = ast.Interactive([statement]) if echoes else ast.Module([statement], [])
            exec(compile(tree, "<case>", "single" if echoes else "exec"), scope)
    return printed.getvalue()


def comparable(text, mode):
    text = text.translate(str.maketrans("‘’“”", "''\"\""))
    while mode != "call" and (call := re.search(r"Call:\s*[\w.:]+\(", text)):
        depths = np.cumsum([(c == "(") - (c == ")") for c in text[call.end() :]])
        text = text[: call.start()] + "Call" + text[call.end() + int(np.argmax(depths < 0)) + 1 :]
    return re.sub(r"[ \t]+$", "", text, flags=re.MULTILINE).strip("\n")


def agree(expected, actual, mode, argument):
    if expected == actual or mode not in ("numbers", "values"):
        return expected == actual
    if NUMBER.sub(" # ", expected).split() != NUMBER.sub(" # ", actual).split():
        return False
    for wanted, got in zip(NUMBER.findall(expected), NUMBER.findall(actual), strict=True):
        allowed = float(argument or 1e-7) * abs(float(wanted)) + 1e-10
        if mode == "numbers" and "." in wanted:
            allowed = max(allowed, 1.01 * 10.0 ** Decimal(wanted).as_tuple().exponent)
        if abs(float(wanted) - float(got)) > allowed:
            return False
    return True
