"""Linear models with several responses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from npformula.core.arrays import Floats
from npformula.core.least_squares import least_squares, linear_predictor
from npformula.fits.call import Call
from npformula.formulas.frame import ModelFrame
from npformula.formulas.parser import parse
from npformula.formulas.syntax import Apply, Chain, Name, Node
from npformula.models.base import Model
from npformula.models.methods.companion import MultivariateCompanionMethods
from npformula.models.methods.inference import MultivariateMethods
from npformula.models.regression.lm_fit import LinearFit
from npformula.printing.layout import layout_matrix
from npformula.printing.numbers import UNDEFINED, format_numbers
from npformula.printing.settings import model_digits
from npformula.rbase.containers import Printable, Table, Vector
from npformula.rbase.show import r_text
from npformula.rbase.values import Matrix


@dataclass(frozen=True, repr=False, eq=False)
class _ResponseCall(Call):
    """The call for one column. It runs the column's expression, but as in R shows the column's label."""

    shown: tuple[str, str]  # the expression, and the label

    def tree(self) -> Apply:
        call, (expression, label) = super().tree(), self.shown
        if not (isinstance(self.formula, Chain) and self.formula.operands[0].text == expression):
            return call
        formula = replace(self.formula, operands=(Name(label), *self.formula.operands[1:]))
        return replace(call, arguments=(formula, *call.arguments[1:]))


class MultivariateFit(MultivariateMethods, MultivariateCompanionMethods, Model):
    """What `lm` returns for ``cbind(a, b) ~ x``. `responses` holds an ordinary fit for each, which gives intervals."""

    def __init__(self, call: Call, frame: ModelFrame) -> None:
        super().__init__(call, frame)
        assert isinstance(frame.response, Matrix)
        design = self.design
        self.names = frame.response.names or ("",) * design.y.shape[1]
        y = design.y if design.offset is None else design.y - design.offset[:, None]
        self.solution = least_squares(design.matrix, y, design.weights)
        self.basis, self.rank = self.solution.basis, self.solution.rank

    @cached_property
    def responses(self) -> ByResponse:
        """The fit of each response alone, on the same rows."""
        terms, fits = self.frame.terms, {}
        assert isinstance(terms.tree, Chain)
        call, right = self.call, terms.tree.operands[1]
        for at, (label, expression) in enumerate(zip(self._labels, self._expressions, strict=True)):
            column, tree = self.design.y[:, at], Chain((Name(label), right), ("~",))
            frame = replace(self.frame, response=column, terms=replace(terms, tree=tree, response=Name(label)))
            given = (call.function, Chain((expression, right), ("~",)), call.environment, call.arguments, call.names)
            own = _ResponseCall(*given, (expression.text, label), default_contrasts=call.default_contrasts)
            fits[label] = LinearFit(own, frame, (replace(self.design, y=column), self.solution.of_response(at)))
        return ByResponse(fits)

    @property
    def _bound(self) -> tuple[Node, ...]:
        """The arguments of ``cbind``, if that made the matrix from a column each."""
        node = self.frame.terms.response
        arguments = node.arguments if isinstance(node, Apply) and node.function == "cbind" else ()
        return arguments if len(arguments) == len(self.names) else ()

    @property
    def _expressions(self) -> tuple[Node, ...]:
        """The code that gives each response."""
        node = self.frame.terms.response
        assert node is not None
        matrix = node.text if isinstance(node, (Name, Apply)) else f"({node.text})"
        return self._bound or tuple(parse(f"{matrix}[, {at + 1}]") for at in range(len(self.names)))

    @property
    def _labels(self) -> list[str]:
        """Name each response: as in the matrix or, if none has a name there, by its expression."""
        names = self.names if any(self.names) or not self._bound else tuple(node.text for node in self._bound)
        return [name if name and name not in names[:at] else f"Y{at + 1}" for at, name in enumerate(names)]

    def response_at(self, frame: ModelFrame) -> Floats:
        return linear_predictor(frame.design.matrix, self.solution.coefficients, frame.design.offset)

    def labelled(self, frame: ModelFrame, values: Floats) -> Table:
        return frame.rows.table(values, self._headings)

    @property
    def _headings(self) -> list[str]:
        return list(self.names) if any(self.names) else [f"[,{at + 1}]" for at in range(len(self.names))]

    @cached_property
    def residual_matrix(self) -> Floats:
        """The (n, responses) residuals, times the roots of any weights."""
        return (self.design.y - self.response_at(self.frame)) * np.sqrt(self.design.row_weights)[:, None]

    @property
    def coefficients(self) -> Table:
        return self.coef()

    def coef(self) -> Table:
        """Return a column of coefficients for each response."""
        return Table(self.solution.coefficients, index=list(self.design.names), columns=self._headings, copy=True)

    def df_residual(self) -> float:
        """Return the residual degrees of freedom."""
        return self.nobs() - self.rank

    def deviance(self) -> Vector:
        """Return each response's residual sum of squares."""
        return Vector(np.square(self.residual_matrix).sum(axis=0), index=self._headings)

    def sigma(self) -> Vector:
        """Return each response's residual standard error."""
        return np.sqrt(self.deviance() / (self.df_residual() or UNDEFINED))

    def vcov(self) -> Table:
        """Return the covariance matrix of all the coefficients, response by response."""
        root = self.basis.mark_aliased(self.basis.root)
        errors = self.residual_matrix.T @ self.residual_matrix / (self.df_residual() or UNDEFINED)
        labels = [f"{response}:{name}" for response in self.names for name in self.design.names]
        return Table(np.kron(errors, root @ root.T), index=labels, columns=labels)

    def summary(self, **options: Any) -> ByResponse:
        """Return the summary of each response."""
        return ByResponse({label: fit.summary(**options) for label, fit in self.responses.items()})

    @property
    def wald_df(self) -> float:
        return self.df_residual()

    def tidy_columns(self) -> dict[str, Any]:
        parts = [
            {"response": [label] * len(self.design.names), **fit.tidy_columns()}
            for label, fit in self.responses.items()
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def glance_values(self) -> dict[str, Any]:
        return {"df.residual": self.df_residual(), "nobs": self.nobs()}

    def to_statsmodels(self) -> dict[str, Any]:
        """Return statsmodels' fit of each response."""
        return {label: fit.to_statsmodels() for label, fit in self.responses.items()}

    def r_text(self, digits: int | None = None) -> str:
        body, coefficients = "No coefficients", self.solution.coefficients
        if coefficients.size:
            cells = np.reshape(format_numbers(coefficients, model_digits(digits)), coefficients.shape)
            body = "Coefficients:\n" + layout_matrix(
                cells.T.tolist(), self.design.names, self._headings, right=False, gap=2
            )
        return f"\nCall:\n{self.call}\n\n{body}\n"


class ByResponse(Printable, Mapping[str, Any]):
    """A result for each response, by its name."""

    def __init__(self, results: dict[str, Any]) -> None:
        self._results = results

    def __getitem__(self, response: str) -> Any:
        return self._results[response]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def coef(self) -> ByResponse:
        return ByResponse({response: result.coef() for response, result in self.items()})

    def r_text(self, digits: int | None = None) -> str:
        return "\n".join(f"Response {response} :\n{r_text(result, digits)}\n" for response, result in self.items())
