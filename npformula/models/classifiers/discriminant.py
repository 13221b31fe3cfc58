"""What linear and quadratic discriminant analysis share: priors, class means and posteriors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import (
    ArgumentError,
    listing,
    warn,
)
from npformula.core.arrays import Floats
from npformula.core.votes import most_probable
from npformula.fits.call import Call
from npformula.formulas.frame import ModelFrame
from npformula.formulas.registry import Reliance
from npformula.models.classifiers.base import Classifier
from npformula.rbase.columns import label_of, read_numbers
from npformula.rbase.containers import RList, Table, Vector
from npformula.rbase.random import stream

DIVISORS = ["moment", "mle"]


@dataclass(frozen=True, repr=False)
class Posterior(RList):
    """Each row's most probable class, and the probabilities of all."""

    class_: Vector
    posterior: Table


class Discriminant(Classifier):
    """Has `prior`, `counts`, `means`, `scaling`, `lev` and `N`."""

    _means: Floats

    def __init__(self, call: Call, frame: ModelFrame, prior: Any, method: str) -> None:
        super().__init__(call, frame)
        self.require_two_classes()
        self.N, self._unbiased, self._x = len(self.codes), method != "mle", self.columns_of(frame)
        self._has_own_prior = prior is None
        self._prior = self._counts / self.N if prior is None else self._read_prior(prior)

    @property
    def prior(self) -> Vector:
        return Vector(self._prior, index=list(self.classes), copy=True)

    @property
    def means(self) -> Table:
        return Table(self._means, index=list(self.classes), columns=self.column_names, copy=True)

    def left_out(self, prior: Any = None) -> Posterior:
        """Classify each row by the estimates from the others, holding the prior as it is."""
        posterior = self._without_each(log_shares(self._read_prior(prior))[:, None])
        if lost := np.count_nonzero(np.isnan(posterior[0])):
            warn(f"{lost} of the rows cannot be left out, since a class would be empty or a covariance singular")
        return Posterior(*self._classified(self.frame, posterior))

    def leave_one_out(self) -> Floats | None:
        if self.frame.reliance > Reliance.AFFINE:
            return None
        shares = self._counts[:, None] - self.observed().T if self._has_own_prior else self._prior[:, None]
        posterior = self._without_each(log_shares(shares))
        return None if np.isnan(posterior).any() else posterior.T

    def tidy_columns(self) -> dict[str, Any]:
        width = self._means.shape[1]
        return {
            "class": np.repeat(self.classes, width),
            "prior": np.repeat(self._prior, width),
            "term": self.column_names * len(self.classes),
            "mean": self._means.flatten(),
        }

    def r_text(self, digits: int | None = None) -> str:
        prior, means = self.prior.r_text(digits), self.means.r_text(digits)
        return f"Call:\n{self.call_text()}\n\nPrior probabilities of groups:\n{prior}\n\nGroup means:\n{means}"

    def _without_each(self, log_prior: Floats) -> Floats:
        raise NotImplementedError

    def _classified(self, frame: ModelFrame, posterior: Floats) -> tuple[Vector, Table]:
        classes = self.labelled_classes(frame, most_probable(posterior, stream))
        return classes, frame.rows.table(posterior.T, self.classes)

    def _read_prior(self, prior: Any) -> Floats:
        if prior is None:
            return self._prior
        if isinstance(prior, Mapping) or (isinstance(prior, pd.Series) and not isinstance(prior.index, pd.RangeIndex)):
            named = {label_of(name): share for name, share in prior.items()}
            if not set(self.classes) <= set(named) <= set(self.lev):
                raise ArgumentError(f"'prior' names {listing(named)}, but the classes are {listing(self.classes)}")
            prior = [named.get(level, 0.0) for level in self.lev]
        shares = read_numbers(prior, "prior")
        if shares.shape not in ((len(self.lev),), (len(self.classes),)):
            raise ArgumentError(f"'prior' needs a probability for each of {listing(self.lev)}")
        if not ((shares >= 0).all() and abs(shares.sum() - 1) <= 5e-6):
            raise ArgumentError("'prior' must hold probabilities that add up to 1")
        shares = shares[np.isin(self.lev, self.classes)] if len(shares) > len(self.classes) else shares.copy()
        if not shares.any():
            raise ArgumentError("'prior' gives no probability to any class that has rows")
        return shares


def log_shares(shares: Floats) -> Floats:
    """Return the logs of probabilities that may be zero."""
    with np.errstate(divide="ignore"):
        return np.log(shares)
