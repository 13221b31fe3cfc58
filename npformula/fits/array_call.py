"""The record of a call in R's array form, such as ``glmnet(x, y)``."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar

from npformula.fits.call import Call
from npformula.formulas.dataset import Dataset
from npformula.formulas.parser import parse_formula
from npformula.formulas.syntax import Apply, Name


class ArrayCall(Call):
    """A call that is held as the formula ``y ~ x``, and shows the caller's arrays in place of formula and data."""

    respelt: ClassVar[dict[str | None, str]] = {}  # options for which R's array form has another name

    @classmethod
    def of(cls, function: Any, columns: Dataset, options: dict[str, Any], shown: dict[str, str]) -> ArrayCall:
        """Record a call on the `columns` "x" and "y". `shown` has the caller's name for each that was given."""
        return cls._recast(Call.capture(function, parse_formula("y ~ x"), columns, options), shown)

    def updated(self, formula: str | None = None, data: Any = None, **changes: Any) -> Call:
        call = super().updated(formula, data, **changes)
        return self._recast(call, {}) if formula is None and data is None else call

    def tree(self) -> Apply:
        call, arrays = super().tree(), [name for name in ("x", "y") if name in self.names]
        arguments = (*(Name(self.names[name]) for name in arrays), *call.arguments[2:])
        keywords = (*arrays, *(self.respelt.get(keyword, keyword) for keyword in call.keywords[2:]))
        return replace(call, arguments=arguments, keywords=keywords)

    @classmethod
    def _recast(cls, call: Call, shown: dict[str, str]) -> ArrayCall:
        return cls(call.function, call.formula, call.environment, call.arguments, call.names | shown)
