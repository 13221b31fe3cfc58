"""Repeated measures: the within-subject design, and the univariate tests that assume sphericity."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError
from npformula.core.arrays import Floats
from npformula.core.distributions import chisq_tail
from npformula.formulas.builder import build_frame
from npformula.formulas.dataset import Dataset
from npformula.formulas.environment import Environment
from npformula.formulas.parser import parse_formula
from npformula.formulas.terms import read_terms
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Table


def within_terms(
    responses: Sequence[str], idata: Any, idesign: str | None, icontrasts: Sequence[str] | None, imatrix: Any
) -> dict[str, Table]:
    """Return each within-subject term's transformation of the responses; nothing if there is no such design."""
    if (idata is None) != (idesign is None) or (idata is not None and imatrix is not None):
        raise ArgumentError("give the within-subject design as 'idata' with 'idesign', or else as 'imatrix'")
    if idesign is not None:
        imatrix = _coded(idata, idesign, icontrasts or ("contr.sum", "contr.poly"))
    elif icontrasts is not None:
        raise ArgumentError("'icontrasts' goes with 'idata' and 'idesign'")
    if imatrix is None:
        return {}
    if not (isinstance(imatrix, Mapping) and imatrix):
        raise ArgumentError("'imatrix' must be a dict with a matrix for each within-subject term")
    terms = {str(name): transformation(matrix, responses, f"the term {name}") for name, matrix in imatrix.items()}
    directions = np.hstack([np.linalg.qr(matrix.to_numpy())[0] for matrix in terms.values()])
    if not np.allclose(directions.T @ directions, np.eye(directions.shape[1]), atol=1e-7):
        raise DataError("the terms of the within-subject design are not orthogonal; it must be balanced")
    return terms


def transformation(matrix: Any, responses: Sequence[str], name: str) -> Table:
    """Read a matrix whose columns combine the responses."""
    values = read_numbers(matrix, name)
    values = values[:, None] if values.ndim == 1 else values
    if len(values) != len(responses):
        raise ArgumentError(f"{name} has {len(values)} rows, but needs one for each of {len(responses)} responses")
    if not np.isfinite(values).all() or np.linalg.matrix_rank(values) < max(values.shape[1], 1):
        raise ArgumentError(f"{name} must have finite, linearly independent columns")
    unnamed = [f"[,{column + 1}]" for column in range(values.shape[1])]
    return Table(values, index=responses, columns=matrix.columns if isinstance(matrix, pd.DataFrame) else unnamed)


def _coded(idata: Any, idesign: str, contrasts: Sequence[str]) -> dict[str, pd.DataFrame]:
    if np.shape(contrasts) != (2,):
        raise ArgumentError("'icontrasts' must name two codings: for factors, and for ordered factors")
    environment = Environment(Dataset.read(idata, "idata"))
    terms = read_terms(parse_formula(idesign), lambda: environment.data.names)
    variables = build_frame(terms, environment, na_action="fail").variables
    codings = {name: contrasts[value.ordered] for name, value in variables.items() if hasattr(value, "ordered")}
    design = build_frame(terms, environment, contrasts=codings).design
    whole, labels = pd.DataFrame(design.x, columns=design.names), ["(Intercept)", *terms.labels]
    return {labels[term]: whole.loc[:, design.assign == term] for term in np.unique(design.assign)}


def orthonormal_products(products: Floats, transform: Floats) -> Floats:
    """Return the sums of squares and products that orthonormal columns in place of `transform` would have given."""
    inverse = np.linalg.inv(np.linalg.qr(transform, mode="r"))
    return inverse.T @ products @ inverse


def sphericity(errors: Floats, df: float, responses: int) -> tuple[float, float, float, float]:
    """Return Mauchly's statistic and p-value, and the Greenhouse-Geisser and Huynh-Feldt epsilons."""
    roots, p = np.linalg.eigvalsh(errors), len(errors)
    greenhouse = float(roots.mean() ** 2 / np.square(roots).mean())
    huynh = ((df + 1) * p * greenhouse - 2) / (p * (df - p * greenhouse)) if df > p * greenhouse else math.nan
    if df < p or roots[0] <= 1e-14 * roots[-1]:
        return math.nan, math.nan, greenhouse, huynh
    # Box's expansion of the distribution, to its second term (Anderson 2003, section 10.7). R's weight for that
    # term has the number of responses in one place where Anderson has p, and the printed p-values follow R.
    log_statistic, scale = float(np.log(roots / roots.mean()).sum()), df - (2 * p * p + p + 2) / (6 * p)
    weight = (p + 2) * (p - 1) * (p - 2) * (2 * p**3 + 6 * p * p + 3 * responses + 2) / (288 * (scale * p) ** 2)
    first, second = chisq_tail(max(0.0, -scale * log_statistic), p * (p + 1) / 2 + np.array([-1, 3]))
    return math.exp(log_statistic), float(first + weight * (second - first)), greenhouse, huynh
