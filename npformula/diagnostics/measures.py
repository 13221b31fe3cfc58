"""R's ``influence.measures``: every deletion diagnostic in one table, with the notable rows marked."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd
import scipy

from npformula.conditions import DataError
from npformula.core.arrays import row_blocks
from npformula.diagnostics.influence import Influence
from npformula.printing.abbreviations import abbreviate
from npformula.printing.layout import MAX_PRINT, layout_matrix, omission_note
from npformula.printing.numbers import format_numbers, round_decimals
from npformula.printing.settings import model_digits, settings
from npformula.rbase.containers import Printable, Table
from npformula.rbase.show import labels_of


class InfluenceMeasures(Printable):
    """Has the measures, `infmat`, and `is_inf`, which marks those beyond their customary cut-offs."""

    def __init__(self, influence: Influence) -> None:
        fit = influence.fit
        count, rank = fit.nobs(), fit.rank
        if count <= rank or not rank:
            raise DataError(
                f"influence_measures needs coefficients, and more rows than those; the fit has {rank} and {count}"
            )
        short = abbreviate(["1_" if name == "(Intercept)" else name for name in influence.names])
        names = [*(f"dfb.{name}" for name in short), "dffit", "cov.r", "cook.d", "hat"]
        values, marks = (np.empty((len(names), fit.design.rows), dtype=kind) for kind in (float, bool))
        influence.dfbeta(standardised=True, out=values[:rank].T)
        values[rank:] = influence.dffits, influence.covratios, influence.cooks_distances, influence.leverages
        for rows in row_blocks(fit.design.rows, rank):
            np.greater(np.abs(values[:rank, rows]), 1, out=marks[:rank, rows])
        marks[-4] = np.abs(influence.dffits) > 3 * np.sqrt(rank / (count - rank))
        marks[-3] = np.abs(1 - influence.covratios) > 3 * rank / (count - rank)
        marks[-2] = influence.cooks_distances > scipy.special.fdtri(rank, count - rank, 0.5)
        marks[-1] = influence.leverages > 3 * rank / count
        self.call = getattr(fit, "shown_call", fit.call)
        # A row excluded for missing values changes nothing.
        self.infmat: Table = influence.labelled(values.T, names, np.array([0] * rank + [np.nan, 1, np.nan, 0]))
        self.is_inf: Table = influence.labelled(marks.T, names, False)

    def as_data_frame(self) -> Table:
        """Return the measures, with a last column that says whether any of them marks the row."""
        return self.infmat.assign(inf=self.is_inf.any(axis=1).to_numpy())

    def summary(self) -> InfluentialRows:
        """Return the measures of the marked rows alone."""
        marked = self.is_inf.to_numpy().any(axis=1)
        rows = InfluentialRows(self.infmat[marked])
        rows.heading, rows.marks = self._heading("Potentially influential observations"), self.is_inf.to_numpy()[marked]
        return rows

    def r_text(self, digits: int | None = None) -> str:
        shown = self.infmat.iloc[: MAX_PRINT // (self.infmat.shape[1] + 1)]
        columns = [format_numbers(column, model_digits(digits, fewer=4)) for column in shown.to_numpy().T]
        stars = ["*" if marked else "" for marked in self.is_inf.to_numpy()[: len(shown)].any(axis=1)]
        names = [re.sub(r"\W", ".", name) for name in shown.columns]
        body = layout_matrix([*columns, stars], labels_of(shown.index), [*names, "inf"])
        return f"{self._heading('Influence measures')}\n\n{body}{omission_note(len(self.infmat) - len(shown), 'rows')}"

    def _heading(self, subject: str) -> str:
        return f"{subject} of\n\t {' '.join(str(self.call).splitlines())} :"


class InfluentialRows(Table):
    """The rows that some measure marks; each such measure prints with a star."""

    _metadata = [*Table._metadata, "heading", "marks"]  # noqa: RUF012
    heading: str = ""
    marks: Any = None

    def r_text(self, digits: int | None = None) -> str:
        if np.shape(self.marks) != self.shape:
            return super().r_text(digits)
        if self.empty:
            return f"{self.heading}\nNONE"
        values, decimals = self.to_numpy(), digits or max(2, settings.digits - 5)
        shown = slice(MAX_PRINT // self.shape[1])
        marks, blocks = self.marks[shown], row_blocks(*self.shape)
        # The rows that are left out still have a say in the common format.
        distinct = [pd.unique(round_decimals(values[rows].ravel("K"), decimals)) for rows in blocks]
        texts = format_numbers(np.append(round_decimals(values[shown], decimals), pd.unique(np.concatenate(distinct))))
        cells = np.char.add(np.reshape(texts[: marks.size], marks.shape), np.where(marks, "_*", ""))
        body = layout_matrix(cells.T.tolist(), labels_of(self.index[shown]), labels_of(self.columns), right=False)
        return f"{self.heading}\n\n{body}{omission_note(len(self) - len(cells), 'rows')}"
