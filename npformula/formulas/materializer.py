"""R's rule for coding terms as columns, and the filling of the matrix.

All reliance on formulaic's inner modules is here.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from formulaic import ModelSpec
from formulaic.materializers.base import EncodedTermStructure, FormulaMaterializer

from npformula.conditions import DataError
from npformula.core.arrays import Floats, Integers
from npformula.formulas.contrasts import Contrast
from npformula.formulas.registry import Memory
from npformula.formulas.terms import Terms
from npformula.rbase.values import Categories, Matrix, Value

MAX_COLUMNS = 25_000
MAX_CELLS = 1_000_000_000  # 8 GB


@dataclass(frozen=True)
class FactorCoding:
    levels: tuple[str, ...]
    contrast: Contrast


@dataclass(frozen=True)
class Part:
    """One variable's share in a term; a numeric one has no contrast."""

    variable: str
    contrast: Contrast | None
    suffixes: tuple[str, ...]


def plan_columns(
    terms: Terms,
    variables: Mapping[str, Value],
    codings: dict[str, FactorCoding],
    memories: dict[str, Memory],
    rows: int,
) -> ModelSpec:
    """Decide how each term is coded, and name the columns."""
    structure = []
    lacks_constant, columns = not terms.intercept, int(terms.intercept)
    for position, (term, names) in enumerate(zip(terms.formula, terms.term_variables, strict=True)):
        parts = []
        for name in names:
            if name not in codings:
                parts.append(Part(name, None, _suffixes(variables[name])))
                continue
            reduced = not lacks_constant and _margin_precedes(terms, position, name)
            contrast = codings[name].contrast if reduced else Contrast.indicators(codings[name].levels)
            parts.append(Part(name, contrast, contrast.names))
            lacks_constant = False
        width = math.prod(len(part.suffixes) for part in parts)
        columns += width
        if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
            raise DataError(
                f"the term '{terms.labels[position]}' adds {width:,} columns, making the design {rows:,} rows by "
                f"{columns:,} columns; the limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
            )
        labels = product(*([part.variable + suffix for suffix in part.suffixes] for part in reversed(parts)))
        structure.append(EncodedTermStructure(term, parts, [":".join(reversed(row)) for row in labels]))
    return ModelSpec(
        formula=terms.formula,
        materializer=Materializer.REGISTER_NAME,
        materializer_params={"intercept": terms.intercept},
        structure=structure,
        transform_state=memories,
        encoder_state=codings,
    )


def fill_matrix(spec: ModelSpec, variables: Mapping[str, Value], rows: int) -> tuple[Floats, tuple[str, ...], Integers]:
    """Return the design matrix, its columns' names, and the term of each column."""
    intercept = bool(spec.materializer_params and spec.materializer_params["intercept"])
    x = Materializer(variables, rows=rows, intercept=intercept).get_model_matrix(spec)
    widths = [intercept, *(len(entry.columns) for entry in spec.structure or ())]
    return x, ("(Intercept)",) * intercept + tuple(spec.column_names), np.repeat(np.arange(len(widths)), widths)


class Materializer(FormulaMaterializer):
    """Writes variables that are already evaluated straight into one column-major array."""

    REGISTER_NAME = "npformula"

    @FormulaMaterializer.override  # type: ignore[untyped-decorator]
    def get_model_matrix(self, spec: Any, drop_rows: Any = None, **spec_overrides: Any) -> Any:
        start = int(self.params["intercept"])
        transposed = np.empty((start + len(spec.column_names), self.params["rows"]))
        transposed[:start] = 1.0
        for _, parts, names in spec.structure:
            block = transposed[start : start + len(names)]
            width = len(parts[0].suffixes)
            self._write(parts[0], block[:width])
            for part in parts[1:]:
                factors = self._write(part, np.empty((len(part.suffixes), block.shape[1])))
                # The first variable varies fastest. Going backwards leaves the source rows until last.
                for position in reversed(range(len(factors))):
                    np.multiply(block[:width], factors[position], out=block[position * width : (position + 1) * width])
                width *= len(factors)
            start += len(names)
        return transposed.T

    def _write(self, part: Part, out: Floats) -> Floats:
        value = self.data[part.variable]
        if isinstance(value, Categories):
            assert part.contrast is not None
            return part.contrast.encode(value.codes, out)
        out[:] = value.values.T if isinstance(value, Matrix) else value
        return out


# formulaic's own encoders are never reached, since get_model_matrix is replaced whole.
Materializer.__abstractmethods__ = frozenset()


def _margin_precedes(terms: Terms, position: int, variable: str) -> bool:
    """Whether the rest of a term is empty or lies inside an earlier term, so that contrasts are enough."""
    rest = set(terms.term_variables[position]) - {variable}
    return not rest or any(rest.issubset(earlier) for earlier in terms.term_variables[:position])


def _suffixes(value: Value) -> tuple[str, ...]:
    if not isinstance(value, Matrix) or value.values.shape[1] == 1:
        return ("",)
    return value.names or tuple(str(column + 1) for column in range(value.values.shape[1]))
