"""What a ``vcov_=`` argument stands for.

Covariances travel as roots, C with C C' the covariance, since the matrix itself loses twice as many digits when a
predictor lies far from zero.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, listing
from npformula.core.arrays import Booleans, Floats
from npformula.fits.parametric import Parametric
from npformula.formulas.scope import Scope
from npformula.rbase.columns import read_numbers
from npformula.rbase.containers import Table

_ROUNDING = 1e-6  # of a correlation: more asymmetry or negative curvature than this is a mistake


class Covariance(Table):
    """A covariance matrix that remembers its root, and the call that made it."""

    _metadata = ["root", "source"]  # noqa: RUF012 - pandas' own convention
    root: Floats
    source: str

    @classmethod
    def from_root(cls, root: Floats, names: Sequence[str], source: str) -> Covariance:
        matrix = cls(root @ root.T, index=list(names), columns=list(names))
        matrix.root, matrix.source = root, source
        return matrix


def covariance_root(fit: Parametric, vcov_: Any = None) -> Floats:
    """Resolve `vcov_` to a root shaped like ``fit.covariance_root``: a row for each parameter, zero where aliased.

    `vcov_` is None for the fit's own covariance, a matrix with or without the aliased parameters, or a function of the
    fit that gives one.
    """
    if vcov_ is None:
        return fit.covariance_root
    return matrix_root(vcov_(fit) if callable(vcov_) else vcov_, fit.parameter_names, ~np.isnan(fit.parameters))


def covariance_source(vcov_: Any) -> str:
    """Return what a printed result calls a `vcov_` argument."""
    if callable(vcov_):
        name = getattr(vcov_, "r_name", None) or getattr(vcov_, "__name__", "")
        return name if name.isidentifier() else Scope().name_of(vcov_) or "the function supplied"
    return Scope().name_of(vcov_) or (vcov_.source if isinstance(vcov_, Covariance) else "the matrix supplied")


def matrix_root(matrix: Any, names: Sequence[str], estimated: Booleans) -> Floats:
    """Return a root of the covariance matrix of the estimates called `names`, having checked that it is one."""
    kept = [name for name, is_kept in zip(names, estimated, strict=True) if is_kept]
    if isinstance(matrix, Covariance) and list(matrix.index) == kept and _is_unchanged(matrix):
        narrow = matrix.root
    else:
        narrow = _symmetric_root(_estimated_block(matrix, kept, estimated))
    root = np.zeros((len(names), narrow.shape[1]))
    root[estimated] = narrow
    return root


def _is_unchanged(matrix: Covariance) -> bool:
    root, values = matrix.root, matrix.to_numpy()
    return values.shape == (len(root), len(root)) and np.allclose(values, root @ root.T, rtol=1e-12, atol=0)


def _estimated_block(matrix: Any, kept: list[str], estimated: Booleans) -> Floats:
    if isinstance(matrix, pd.DataFrame) and not isinstance(matrix.columns, pd.RangeIndex):
        if absent := [name for name in kept if name not in matrix.columns]:
            raise ArgumentError(f"'vcov_' has no column for {listing(absent)}; it has {listing(matrix.columns)}")
        if len(set(kept)) == len(kept) and matrix.shape[0] == matrix.shape[1]:
            columns = matrix.columns.get_indexer_for(kept)
            matrix = matrix.iloc[
                matrix.index.get_indexer_for(kept) if set(kept) <= set(matrix.index) else columns, columns
            ]
    if matrix is None or isinstance(matrix, str):
        raise ArgumentError(f"'vcov_' must be a covariance matrix or a function such as hccm, not {matrix!r}")
    values = np.atleast_2d(read_numbers(matrix, "vcov_"))
    if values.shape == (len(estimated), len(estimated)):
        values = values[np.ix_(estimated, estimated)]
    if values.shape != (len(kept), len(kept)):
        rows, columns = values.shape
        raise ArgumentError(f"'vcov_' is {rows} by {columns}, but needs a row and a column for each of {listing(kept)}")
    if not np.isfinite(values).all():
        raise ArgumentError("'vcov_' has missing or infinite entries for coefficients that were estimated")
    return values


def _symmetric_root(values: Floats) -> Floats:
    scale = np.sqrt(np.abs(values.diagonal()))
    scale[scale == 0] = 1.0
    correlations = values / scale / scale[:, None]
    variances, directions = np.linalg.eigh(correlations)
    if not np.allclose(correlations, correlations.T, rtol=0, atol=_ROUNDING) or variances.min(initial=0) < -_ROUNDING:
        raise ArgumentError("'vcov_' is not a covariance matrix: it must be symmetric and positive semi-definite")
    variances[variances < len(values) * np.finfo(float).eps] = 0.0
    return scale[:, None] * directions * np.sqrt(variances)
