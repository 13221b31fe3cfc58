"""Matrices as R's functions return them: with names on one side only, or with attributes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from npformula.conditions import NotApplicableError
from npformula.core.arrays import Floats
from npformula.printing.layout import MAX_PRINT, layout_matrix, omission_note
from npformula.rbase.containers import Array, Table, Vector
from npformula.rbase.show import column_cells, labels_of, list_text, r_text


class PartlyNamed(Table):
    """A matrix whose rows or columns, if they are only numbered from 0, print as R's ``[1,]`` and ``[,1]``."""

    @property
    def _constructor(self) -> Callable[..., PartlyNamed]:
        return PartlyNamed

    def r_text(self, digits: int | None = None) -> str:
        most = MAX_PRINT // max(1, self.shape[1])
        shown = self if len(self) <= most else self.iloc[:most]
        rows, columns = (
            None if isinstance(axis, pd.RangeIndex) and not axis.start else labels_of(axis) for axis in shown.axes
        )
        return layout_matrix(column_cells(shown, digits), rows, columns) + omission_note(len(self) - len(shown), "rows")


class WithAttributes:
    """Mixed into a container whose R attributes print after it, and can be read by their names in snake case."""

    attributes: Mapping[str, Any] = {}
    _remake: Callable[[Any], Any] | None = None

    def predict(self, newx: Any = None) -> Any:
        """Transform new values with what was learnt from the first."""
        if self._remake is None:
            raise NotApplicableError("predict needs the whole result of poly, bs, ns or scale, not a part of it")
        return self if newx is None else self._remake(newx)

    def __getattr__(self, name: str) -> Any:
        for key, value in self.attributes.items():
            if key.lower().replace(".", "_").replace(":", "_") == name:
                return value
        return getattr(super(), "__getattr__", super().__getattribute__)(name)

    def r_text(self, digits: int | None = None) -> str:
        lines = [self._body_text(digits)]
        for key, value in self.attributes.items():
            tag = f'attr(,"{key}")'
            lines += [tag, list_text(value, digits, tag) if isinstance(value, dict) else r_text(value, digits)]
        return "\n".join(lines)

    def _body_text(self, digits: int | None) -> str:
        return super().r_text(digits)  # type: ignore[misc]


class AttributedArray(WithAttributes, Array):
    _columns: Sequence[Any] | None = None

    def _body_text(self, digits: int | None) -> str:
        if self._columns is None:
            return super()._body_text(digits)
        return PartlyNamed(np.asarray(self), columns=list(self._columns)).r_text(digits)


class AttributedVector(WithAttributes, Vector):
    _metadata: ClassVar[list[str]] = [*Vector._metadata, "attributes", "_remake"]


class AttributedTable(WithAttributes, Table):
    _metadata: ClassVar[list[str]] = [*Table._metadata, "attributes", "_remake"]


def with_attributes(
    values: Floats,
    source: Any,
    columns: Sequence[Any] | None,
    attributes: Mapping[str, Any],
    remake: Callable[[Any], Any],
) -> Any:
    """Return `values` under the index of `source`, or as an array if it has none, so that it fills any column."""
    result: Any
    if not isinstance(source, (pd.Series, pd.DataFrame)):
        result = np.asarray(values).view(AttributedArray)
        result._columns = columns
    elif values.ndim == 1:
        result = AttributedVector(values, index=source.index, name=source.name, copy=False)
    else:
        result = AttributedTable(values, index=source.index, columns=columns, copy=False)
    result.attributes, result._remake = attributes, remake
    return result
