"""The table in which tests of terms and of models are reported."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from npformula.printing.coefficients import format_coefficient_table
from npformula.printing.layout import layout_matrix
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Table
from npformula.rbase.show import column_cells, labels_of

_TIDY_NAMES = {
    name: tidy_name
    for tidy_name, names in {
        "term": ["Model"],
        "df": ["Df"],
        "sumsq": ["Sum Sq", "Sum of Sq"],
        "meansq": ["Mean Sq"],
        "rss": ["RSS"],
        "deviance": ["Deviance"],
        "df.residual": ["Res.Df", "Resid. Df", "Resid. df"],
        "residual.deviance": ["Resid. Dev"],
        "statistic": ["F", "F value", "F Value", "F values", "approx F", "Chisq", "LR Chisq", "LR stat."],
        "num.df": ["num Df"],
        "den.df": ["den Df"],
    }.items()
    for name in names
}


class AnovaTable(Table):
    """A frame of numbers that prints under its `heading`, as R's ``print.anova`` does; NaN shows as a blank.

    The columns' names decide their format. A choice of its rows prints in the same way, as in R; a result with other
    columns has no heading, and prints as an ordinary `Table`.
    """

    _metadata: ClassVar[list[str]] = [*Table._metadata, "heading"]
    heading: tuple[str, ...] | None = None

    @property
    def _constructor(self) -> Callable[..., AnovaTable]:
        return type(self)

    def __finalize__(self, other: Any, *args: Any, **options: Any) -> AnovaTable:
        super().__finalize__(other, *args, **options)
        if not (isinstance(other, AnovaTable) and self.dtypes.equals(other.dtypes)):
            self.heading = None
        return self

    @classmethod
    def of(
        cls, columns: Mapping[str, ArrayLike], rows: Sequence[str] | None = None, heading: Sequence[str] = ()
    ) -> Any:
        """Make a table. Its rows are numbered from 1 unless named; each item of `heading` is a line."""
        values = np.array([np.asarray(column, dtype=float) for column in columns.values()]).T
        labels = [str(row + 1) for row in range(len(values))] if rows is None else list(rows)
        table = cls(values, index=labels, columns=list(columns))
        table.heading = tuple(heading)
        return table

    def tidy_columns(self) -> dict[str, Any]:
        formulas = re.findall(r"^Model +\d+: (.*)", "\n".join(self.heading or ()), re.MULTILINE)
        terms = formulas if len(formulas) == len(self) else labels_of(self.index)
        columns = {} if "Model" in self else {"term": terms}
        for name, column in self.items():
            tidy_name = "p.value" if name.startswith(("Pr(", "P(")) else _TIDY_NAMES.get(name, name)
            columns[name if tidy_name in columns else tidy_name] = column.to_numpy()
        return columns

    def r_text(self, digits: int | None = None) -> str:
        if self.heading is None:
            return super().r_text(digits)
        return "\n".join([*self.heading, self.body_text(digits)])

    def body_text(self, digits: int | None = None, *, legend: bool = True) -> str:
        """Return the table without its heading."""
        if self.empty or any(dtype.kind not in "fiu" for dtype in self.dtypes):
            return super().r_text(digits)
        return anova_text(self.to_numpy(dtype=float), labels_of(self.index), labels_of(self.columns), digits, legend)


def blanked_text(table: Table, names: Sequence[str], digits: int | None) -> str:
    """Lay out a frame with its missing numbers blank, as MASS prints its tables."""
    columns = [["" if cell.strip() == "NA" else cell for cell in column] for column in column_cells(table, digits)]
    return layout_matrix(columns, labels_of(table.index), names)


def anova_text(
    values: ArrayLike, rows: Sequence[str], names: Sequence[str], digits: int | None = None, legend: bool = True
) -> str:
    """Lay out the body of a table of tests."""
    has_p_value = names[-1].startswith(("Pr(", "P("))
    body = names[:-1] if has_p_value else names
    statistics = [at for at, name in enumerate(body) if name[1:7] == " value" or name in ("F", "Cp", "Chisq")]
    return format_coefficient_table(
        values,
        rows,
        names,
        model_digits(digits, fewer=2),
        estimates=(),
        statistics=statistics,
        zapped=[at for at, name in enumerate(body) if at not in statistics and not name.endswith("Df")],
        has_p_value=has_p_value,
        na="",
        legend=legend,
    )
