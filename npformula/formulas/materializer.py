"""R's rule for coding terms as columns, and the filling of the matrix.

All reliance on formulaic's inner modules is here.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import scipy
from formulaic import ModelSpec
from formulaic.materializers.base import EncodedTermStructure, FormulaMaterializer

from npformula.conditions import DataError
from npformula.core.arrays import Booleans, Floats, Integers, map_chunks
from npformula.core.grouped import DesignMatrix, Group, GroupedMatrix
from npformula.formulas.contrasts import Contrast
from npformula.formulas.registry import Memory
from npformula.formulas.terms import Terms
from npformula.rbase.values import Categories, Matrix, Value

MAX_COLUMNS = 25_000
MAX_CELLS = 1_000_000_000  # 8 GB
_GROUPED_CELLS = 500_000  # in a smaller design, columns cost less than keeping track of groups
_GROUPED_WIDTH = 16


@dataclass(frozen=True)
class FactorCoding:
    levels: tuple[str, ...]
    contrast: Contrast


class Part(NamedTuple):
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
        width = math.prod([len(part.suffixes) for part in parts])
        columns += width
        if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
            raise DataError(
                f"the term '{terms.labels[position]}' adds {width:,} columns, making the design {rows:,} rows by "
                f"{columns:,} columns; the limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
            )
        labels = [parts[0].variable + suffix for suffix in parts[0].suffixes]
        for part in parts[1:]:
            labels = [f"{label}:{part.variable}{suffix}" for suffix in part.suffixes for label in labels]
        structure.append(EncodedTermStructure(term, parts, labels))
    return ModelSpec(
        formula=terms.formula,
        materializer=Materializer.REGISTER_NAME,
        materializer_params={"intercept": terms.intercept},
        structure=structure,
        transform_state=memories,
        encoder_state=codings,
    )


def fill_matrix(
    spec: ModelSpec, variables: Mapping[str, Value], rows: int, missing: Booleans | None = None
) -> tuple[DesignMatrix, tuple[str, ...], Integers]:
    """Return the design matrix, with NaN in the `missing` rows; its columns' names; and the term of each column."""
    intercept = bool(spec.materializer_params and spec.materializer_params["intercept"])
    widths = [intercept, *(len(entry.columns) for entry in spec.structure or ())]
    x = Materializer(variables, rows=rows, intercept=intercept, missing=missing).get_model_matrix(spec)
    names = ("(Intercept)",) * intercept + tuple(name for entry in spec.structure or () for name in entry.columns)
    return x, names, np.repeat(np.arange(len(widths)), widths)


class Materializer(FormulaMaterializer):
    """Writes variables that are already evaluated straight into one column-major array."""

    REGISTER_NAME = "npformula"

    def __init__(self, data: Any, context: Any = None, **params: Any) -> None:
        # The base class would also build the scopes in which it evaluates variables.
        self.data, self.params = data, params

    @FormulaMaterializer.override  # type: ignore[untyped-decorator]
    def get_model_matrix(self, spec: Any, drop_rows: Any = None, **spec_overrides: Any) -> Any:
        rows, start, missing = self.params["rows"], int(self.params["intercept"]), self.params["missing"]
        is_large = rows * sum(len(entry.columns) for entry in spec.structure) > _GROUPED_CELLS
        positions, spread, groups = list(range(start)), [], []
        for _, parts, names in spec.structure:
            if is_large and _deserves_groups(parts):
                groups += self._groups(parts, start)
            else:
                spread.append((parts, slice(len(positions), len(positions) + len(names))))
                positions += range(start, start + len(names))
            start += len(names)
        transposed = np.empty((len(positions), rows))

        def fill(chunk: slice) -> None:
            transposed[: int(self.params["intercept"]), chunk] = 1.0
            for parts, place in spread:
                self._write_term(parts, chunk, transposed[place, chunk])

        # Chunks are long, since each is written a column at a time.
        map_chunks(fill, rows, 4)
        if missing is not None:
            transposed[:, missing] = np.nan
        return (
            GroupedMatrix(transposed.T, np.array(positions, dtype=np.intp), tuple(groups)) if groups else transposed.T
        )

    def _groups(self, parts: list[Part], start: int) -> list[Group]:
        """Return a term's columns as a group for each product of its numeric columns."""
        factors = [(self.data[part.variable].codes, part.contrast) for part in parts if part.contrast]
        codes, coding = factors[0][0], _sparse_coding(factors[0][1])
        for more_codes, contrast in factors[1:]:
            codes = codes + coding.shape[0] * more_codes
            coding = scipy.sparse.kron(_sparse_coding(contrast), coding, format="csr")
        numeric = [part for part in parts if not part.contrast]
        values: Any = [None]
        if numeric:
            values = np.empty((math.prod(len(part.suffixes) for part in numeric), len(codes)))
            self._write_term(numeric, slice(None), values)
        if (missing := self.params["missing"]) is not None:
            codes = np.where(missing, 0, codes)
            values = [np.where(missing, np.nan, 1.0 if column is None else column) for column in values]
        # With the first variable varying fastest, the term's columns form an array with an axis for each variable.
        places = np.arange(len(values) * coding.shape[1]).reshape([len(part.suffixes) for part in parts], order="F")
        order = np.argsort([not part.contrast for part in parts], kind="stable")
        places = start + places.transpose(order).reshape(-1, len(values), order="F")
        return [Group(codes, column, coding, own) for column, own in zip(values, places.T, strict=True)]

    def _write_term(self, parts: list[Part], rows: slice, block: Floats) -> None:
        width = len(parts[0].suffixes)
        self._write(parts[0], rows, block[:width])
        for part in parts[1:]:
            factors = self._write(part, rows, np.empty((len(part.suffixes), block.shape[1])))
            # The first variable varies fastest. Going backwards leaves the source rows until last.
            for position in reversed(range(len(factors))):
                np.multiply(block[:width], factors[position], out=block[position * width : (position + 1) * width])
            width *= len(factors)

    def _write(self, part: Part, rows: slice, out: Floats) -> Floats:
        value = self.data[part.variable]
        if isinstance(value, Categories):
            assert part.contrast is not None
            return part.contrast.encode(value.codes[rows], out)
        out[:] = value.values[rows].T if isinstance(value, Matrix) else cast(Floats, value)[rows]
        return out


# formulaic's own encoders are never reached, since get_model_matrix is replaced whole.
Materializer.__abstractmethods__ = frozenset()


def _deserves_groups(parts: list[Part]) -> bool:
    """Whether a term's factors make many columns, and not many fewer than they have cells."""
    contrasts = [part.contrast for part in parts if part.contrast]
    width = math.prod(len(contrast.names) for contrast in contrasts)
    return width >= _GROUPED_WIDTH and math.prod(contrast.levels for contrast in contrasts) <= 4 * width


def _sparse_coding(contrast: Contrast) -> Any:
    if contrast.indicated is None:
        return scipy.sparse.csr_array(contrast.weights)
    width = len(contrast.indicated)
    return scipy.sparse.csr_array((np.ones(width), (contrast.indicated, np.arange(width))), (contrast.levels, width))


def _margin_precedes(terms: Terms, position: int, variable: str) -> bool:
    """Whether the rest of a term is empty or lies inside an earlier term, so that contrasts are enough."""
    rest = set(terms.term_variables[position]) - {variable}
    return not rest or any(rest.issubset(earlier) for earlier in terms.term_variables[:position])


def _suffixes(value: Value) -> tuple[str, ...]:
    if not isinstance(value, Matrix) or value.values.shape[1] == 1:
        return ("",)
    return value.names or tuple(str(column + 1) for column in range(value.values.shape[1]))
