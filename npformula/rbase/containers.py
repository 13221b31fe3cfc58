"""Results: real NumPy and pandas objects, and records with attributes, that print as R's do."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from npformula.rbase.labels import index_of
from npformula.rbase.show import array_text, frame_text, list_text, vector_text


class Printable:
    """Shows as its `r_text`, through ``print`` and at any prompt."""

    def r_text(self, digits: int | None = None) -> str:
        """Return what R prints, less the last newline."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.r_text()

    def __str__(self) -> str:
        return self.r_text()

    def _repr_html_(self) -> None:
        """Keep Jupyter to the text."""

    def _repr_latex_(self) -> None:
        """Keep Jupyter to the text."""


class RList(Printable):
    """The base of dataclasses (declared with ``repr=False``) that print as R's named lists."""

    def r_text(self, digits: int | None = None) -> str:
        names = [field.name for field in dataclasses.fields(self) if field.repr]  # type: ignore[arg-type]
        return list_text({name.rstrip("_").replace("_", "."): getattr(self, name) for name in names}, digits)


class NamedList(Printable, dict[str, Any]):
    """A dict that prints as R's named list."""

    def r_text(self, digits: int | None = None) -> str:
        return list_text(self, digits)


class Array(Printable, np.ndarray):
    """A NumPy array that prints as R's unlabelled vector or matrix."""

    def __new__(cls, values: ArrayLike) -> Array:
        return np.asarray(values).view(cls)

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        # Without this, a sum or a mean would be an array of no dimensions, not a number.
        return array.view(np.ndarray)[()] if array.ndim == 0 else array.view(Array)

    def r_text(self, digits: int | None = None) -> str:
        return array_text(np.asarray(self), digits)


class Factor(Printable, pd.Categorical):
    """A pandas Categorical that prints as R's factor."""

    def r_text(self, digits: int | None = None) -> str:
        return vector_text(self, None, digits)


class _Labelled(Printable):
    def __getattr__(self, name: str) -> Any:
        # NumPy probes for special attributes, and pandas would hash every label to see whether one is so named.
        if name.startswith("__array_"):
            raise AttributeError(name)
        return super().__getattr__(name)  # type: ignore[misc]


class Vector(_Labelled, pd.Series):  # type: ignore[misc]
    """A pandas Series that prints as R's named vector or, if categorical, as a factor."""

    __pandas_priority__ = 3001  # so that a plain Series minus this is still one of these

    def __init__(self, data: Any = None, index: Any = None, *args: Any, **options: Any) -> None:
        super().__init__(data, index_of(index), *args, **options)

    @property
    def _constructor(self) -> Callable[..., Vector]:
        return Vector

    @property
    def _constructor_expanddim(self) -> Callable[..., Table]:
        return Table

    def r_text(self, digits: int | None = None) -> str:
        return vector_text(self, self.index, digits)


class Table(_Labelled, pd.DataFrame):  # type: ignore[misc]
    """A pandas DataFrame that prints as R's labelled matrix or data frame."""

    __pandas_priority__ = 4001

    def __init__(self, data: Any = None, index: Any = None, columns: Any = None, *args: Any, **options: Any) -> None:
        super().__init__(data, index_of(index), index_of(columns), *args, **options)

    @property
    def _constructor(self) -> Callable[..., Table]:
        return Table

    @property
    def _constructor_sliced(self) -> Callable[..., Vector]:
        return Vector

    def r_text(self, digits: int | None = None) -> str:
        return frame_text(self, digits)


class Number(float):
    """The base of floats that carry attributes and print them, such as a log-likelihood with its df."""

    __hash__ = float.__hash__

    def r_text(self, digits: int | None = None) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.r_text()
