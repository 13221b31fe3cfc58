"""car's ``recode``, whose rules are read by the R parser and never run."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError
from npformula.core.arrays import Booleans
from npformula.formulas.parser import parse
from npformula.formulas.registry import flag, r_function, vector, word
from npformula.formulas.syntax import Apply, Constant, Name, Node, Unary
from npformula.rbase.columns import label_of, read_value
from npformula.rbase.values import Categories, Value, as_categories

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_ENDS = {"lo": -math.inf, "hi": math.inf}


@r_function("recode", "Recode")
def recode(
    var: Value,
    recodes: Any,
    as_factor: Any = None,
    as_numeric: Any = True,
    levels: Value | None = None,
    to_value: Any = "=",
    interval: Any = ":",
    separator: Any = ";",
) -> Value:
    if isinstance(var, Categories):
        codes, old = var.codes, np.array([*var.levels, math.nan], dtype=object)
    else:
        codes, distinct = pd.factorize(vector(var, "var"))
        old = np.append(distinct, math.nan)
    new, waiting = old.astype(object), np.ones(len(old), dtype=bool)
    for rule in filter(None, _split(word(recodes, "recodes"), word(separator, "separator"))):
        parts = _split(rule, word(to_value, "to.value"))
        if len(parts) != 2:
            raise ArgumentError(f"the rule '{rule}' must have the form old = new, as in c('a', 'b') = 'ab'")
        chosen = waiting & _matches(old, parts[0], word(interval, "interval"))
        new[chosen], waiting = _literal(parse(parts[1])), waiting & ~chosen

    is_factor = isinstance(var, Categories) and not var.is_text if as_factor is None else flag(as_factor, "as.factor")
    if levels is not None and not is_factor:
        raise ArgumentError("'levels' is for a factor; add as_factor=True")
    result = read_value(new[codes], "var")
    if is_factor:
        factor = replace(as_categories(result), is_text=False)
        return factor if levels is None else factor.with_levels(as_categories(levels).labels())
    if isinstance(result, Categories) and flag(as_numeric, "as.numeric"):
        numbers = pd.to_numeric(np.array(result.levels, dtype=object), errors="coerce").astype(float)
        return result if np.isnan(numbers).any() else np.append(numbers, math.nan)[result.codes]
    return result


def _split(text: str, mark: str) -> list[str]:
    """Split at each `mark` outside quotes."""
    cuts = [found.span() for found in re.finditer(f"{_QUOTED}|({re.escape(mark)})", text) if found[1]]
    edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
    return [text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _matches(old: np.ndarray, text: str, interval: str) -> Booleans:
    if text == "else":
        return np.ones(len(old), dtype=bool)
    if len(ends := _split(text, interval)) == 2:
        low, high = (_ENDS[end] if end in _ENDS else _literal(parse(end)) for end in ends)
        if old.dtype == object or isinstance(low, str) or isinstance(high, str):
            raise ArgumentError(f"the range '{text}' is for numbers; list text or levels with c(...)")
        return (old >= low) & (old <= high)
    tree = parse(text)
    wanted = [
        _literal(part) for part in (tree.arguments if isinstance(tree, Apply) and tree.function == "c" else [tree])
    ]
    if old.dtype == object:
        wanted = [item if pd.isna(item) else label_of(item) for item in wanted]
    else:
        wanted = pd.to_numeric([item for item in wanted if not isinstance(item, str) or _is_number(item)]).astype(float)
    return pd.Index(old).isin(wanted)


def _is_number(text: str) -> bool:
    return not np.isnan(pd.to_numeric(text, errors="coerce"))


def _literal(node: Node) -> Any:
    match node:
        case Constant(value) if value is not None:
            return value
        case Unary("-", Constant(float(value))):
            return -value
    advice = f"put text in quotes, as in '{node.text}'" if isinstance(node, Name) else "use a number, text or NA"
    raise ArgumentError(f"a recoding rule cannot hold {node.text}; {advice}")
