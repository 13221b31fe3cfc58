"""Classification by the nearest neighbours."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, DataError, choose, flag, listing, whole_number
from npformula.core.arrays import LARGEST, Floats, Integers, sum_of_squares
from npformula.core.electorate import Electorate
from npformula.core.votes import most_voted
from npformula.fits.call import Call, model_function
from npformula.formulas.frame import ModelFrame
from npformula.formulas.registry import Reliance
from npformula.models.classifiers.arrays import as_frame, class_column, with_array_form, with_columns
from npformula.models.classifiers.base import Classifier
from npformula.printing.layout import layout_named_vector
from npformula.printing.numbers import format_numbers
from npformula.rbase.columns import bare_column, read_numbers, read_value
from npformula.rbase.containers import Array, Factor, Vector
from npformula.rbase.labels import index_items
from npformula.rbase.random import stream
from npformula.rbase.values import Categories, as_categories


class Poll:
    """The training rows, with the rules of the vote."""

    def __init__(self, x: Floats, response: Categories, k: Any, least: Any, use_all: Any) -> None:
        self.k = whole_number("k", k, 1, len(x))
        self.least, self.use_all = whole_number("l", least, 0, self.k), flag("use_all", use_all)
        self._x, self._response = x, response
        self._electorate = Electorate(x, response.codes, len(response.levels))

    def votes(self, x: Floats | None) -> Floats:
        """Return the (classes, rows) votes at `x`, NaN for an incomplete row; for None, each training row's others'."""
        own = x is None
        if own and self.k == len(self._x):
            raise ArgumentError(f"'k' must be below the number of rows, {self.k}, if each is to be left out")
        points = self._x if x is None else x
        is_complete = own or sum_of_squares(points) < LARGEST**2
        known = np.arange(len(points)) if is_complete else np.flatnonzero((np.abs(points) <= LARGEST).all(axis=1))

        def count(tied: bool) -> Floats:
            return self._electorate.votes(points.take(known, axis=0), self.k, known if own else None, tied=tied)

        counted = count(True) if self.use_all else self._thinned(count(True), count(False))
        if len(known) == len(points):
            return counted
        votes = np.full((len(counted), len(points)), np.nan)
        votes[:, known] = counted
        return votes

    def winners(self, votes: Floats) -> tuple[Integers, Floats]:
        """Return each row's class, -1 for doubt, and the winner's share of the votes."""
        totals = votes.sum(axis=0)
        short = totals - self.k + self.least - 1 if self.least else np.zeros(len(totals))
        # In doubt, R reports the largest vote that would still not have been enough.
        return most_voted(votes, stream, self.least, short), np.maximum(short, votes.max(axis=0)) / totals

    def _thinned(self, votes: Floats, nearer: Floats) -> Floats:
        """Fill the seats that the nearer rows leave by drawing from those that tie."""
        for row in np.flatnonzero(votes.sum(axis=0) > self.k):
            ends = np.cumsum(votes[:, row] - nearer[:, row])
            drawn = stream.sample(int(ends[-1]), self.k - int(nearer[:, row].sum()))
            votes[:, row] = nearer[:, row] + np.bincount(np.searchsorted(ends, drawn, "right"), minlength=len(ends))
        return votes


class _WithShares:
    prob: Array

    def r_text(self, digits: int | None = None) -> str:
        classes, _, levels = super().r_text(digits).rpartition("\n")  # type: ignore[misc]
        shares = f'\nattr(,"prob")\n{self.prob.r_text(digits)}' if "prob" in vars(self) else ""
        return f"{classes}{shares}\n{levels}"


class VotedVector(_WithShares, Vector):
    """Labelled classes with `prob`, the winners' shares of the votes."""

    _metadata = [*Vector._metadata, "prob"]  # noqa: RUF012


class VotedFactor(_WithShares, Factor):
    """Unlabelled classes with `prob`, the winners' shares of the votes."""


@dataclass(frozen=True, repr=False, eq=False)
class _Arrays:
    """The training set of R's array form."""

    frame: pd.DataFrame
    x: Floats
    response: Categories

    @classmethod
    def read(cls, train: Any, cl: Any) -> _Arrays:
        frame = as_frame(train, "train")
        if not frame.size:
            raise DataError("'train' is empty")
        classes = class_column(cl, frame, "cl", by_label=isinstance(train, (pd.Series, pd.DataFrame)))
        response = as_categories(read_value(classes, "cl"))
        if (response.codes < 0).any():
            raise DataError("no missing values are allowed in 'cl'")
        return cls(frame, _complete_matrix(frame, "train"), response)

    def classes(self, poll: Poll, x: Floats | None, like: Any, prob: Any) -> Vector | Factor:
        """Classify the rows `x`, labelling them as `like` is if it has labels."""
        codes, shares = poll.winners(poll.votes(x))
        classes = Categories(codes, self.response.levels).to_pandas()
        labelled = isinstance(like, (pd.Series, pd.DataFrame)) and len(like) == len(codes)
        return _with_shares(Vector(classes, index=like.index) if labelled else Factor(classes), shares, prob)


def _on_arrays(
    _: Any, /, train: Any, test: Any, cl: Any, k: int = 1, l: int = 0, prob: bool = False, use_all: bool = True
) -> Vector | Factor:
    arrays = _Arrays.read(train, cl)
    x = _complete_matrix(with_columns(test, index_items(arrays.frame.columns), "test"), "test")
    return arrays.classes(Poll(arrays.x, arrays.response, k, l, use_all), x, test, prob)


@with_array_form(_on_arrays)
@model_function("knn")
def knn(
    call: Call, *, k: int = 1, l: int = 0, use_all: bool = True, subset: Any = None, na_action: str = "omit"
) -> NeighbourFit:
    """Classify by the vote of the `k` nearest rows, as class's ``knn`` does.

    ``knn(formula, data)`` returns a fit, to `predict` from. R's own form, ``knn(train, test, cl, k=1, prob=False)``,
    returns the classes of `test`. Distances are Euclidean, in the predictors' own units; ``scale(x)`` standardises.
    Every row tied with the k-th has a vote, and a tied vote is settled from R's random stream.

    Parameters
    ----------
    formula, data, subset, na_action : as in `lm`. A factor counts as its dummy columns.
    k : the number of neighbours.
    l : the class is missing, for doubt, if more than ``k - l`` neighbours vote against it.
    use_all : if False, just enough of the rows tied with the k-th are drawn to make `k`.

    Examples
    --------
    >>> fit = knn("Species ~ Sepal.Length + Sepal.Width", data("iris"), k=9)
    >>> fit.predict({"Sepal.Length": [6.52], "Sepal.Width": [3.03]}, type="probs")
      setosa versicolor virginica
    1      0        0.4       0.6
    """
    return NeighbourFit(call, call.frame(), k, l, use_all)


def knn_cv(
    train: Any, cl: Any = None, k: int = 1, l: int = 0, prob: bool = False, use_all: bool = True, *, data: Any = None
) -> Vector | Factor:
    """Classify each row by its nearest neighbours among the others, as class's ``knn.cv`` does.

    Parameters
    ----------
    train, cl : the predictors and the classes; or a formula and its `data`.
    k, l, use_all : as in `knn`.
    prob : whether the result has `prob`, the winners' shares of the votes.

    Examples
    --------
    >>> iris = data("iris")
    >>> r_print((knn_cv("Species ~ .", iris, k=3) != iris["Species"]).sum())
    [1] 6
    """
    if data is not None and (cl is not None or not isinstance(train, str)):
        raise ArgumentError("'data' goes with a formula, in place of 'cl'")
    if isinstance(train, str):
        fit: NeighbourFit = knn(train, cl if data is None else data, k=k, l=l, use_all=use_all)
        return fit.classified(fit.frame, fit.poll.votes(None), prob)
    arrays = _Arrays.read(train, cl)
    return arrays.classes(Poll(arrays.x, arrays.response, k, l, use_all), None, train, prob)


class NeighbourFit(Classifier):
    """What `knn` returns for a formula. Has `k`."""

    def __init__(self, call: Call, frame: ModelFrame, k: Any, least: Any, use_all: Any) -> None:
        super().__init__(call, frame)
        self.poll = Poll(self.columns_of(frame), Categories(self.codes, self.classes), k, least, use_all)
        self.k = self.poll.k

    def response_at(self, frame: ModelFrame) -> Floats:
        return _shares(self.poll.votes(self.columns_of(frame)))

    def leave_one_out(self) -> Floats | None:
        return None if self.frame.reliance > Reliance.NONE else _shares(self.poll.votes(None))

    def predict(self, newdata: Any = None, *, type: str = "class", prob: bool = False) -> Any:
        """Return each row's class or, with ``type="probs"``, every class's share of the votes.

        With `prob`, the classes have the attribute `prob`: the winners' shares.
        """
        frame = self.frame_at(newdata)
        if choose("type", type, ["class", "probs"]) == "probs":
            return self.labelled(frame, self.response_at(frame))
        return self.classified(frame, self.poll.votes(self.columns_of(frame)), prob)

    def classified(self, frame: ModelFrame, votes: Floats, prob: Any) -> Vector | Factor:
        """Label the winners of the `votes` for a frame's rows."""
        # An empty level has no votes, but in R it takes its turn in the draws for ties.
        everyone = np.where(np.isnan(votes[0]), np.nan, np.zeros((len(self.lev), 1)))
        everyone[np.isin(self.lev, self.classes)] = votes
        codes, shares = self.poll.winners(everyone)
        classes = frame.rows.factor(Categories(codes, tuple(self.lev)))
        return _with_shares(classes, frame.rows.vector(shares).to_numpy(), prob)

    def tidy_columns(self) -> dict[str, Any]:
        return {"class": list(self.classes), "n": self._counts.copy()}

    def glance_values(self) -> dict[str, Any]:
        return {"k": self.k, **super().glance_values()}

    def r_text(self, digits: int | None = None) -> str:
        counts = layout_named_vector(self.classes, format_numbers(self._counts))
        return f"Call:\n{self.call}\n\n{self.k}-nearest-neighbour classifier\n\nTraining rows in each class:\n{counts}"


def _shares(votes: Floats) -> Floats:
    return (votes / votes.sum(axis=0)).T


def _with_shares(classes: Vector | Factor, shares: Floats, wanted: Any) -> Vector | Factor:
    if not flag("prob", wanted):
        return classes
    voted = VotedVector(classes) if isinstance(classes, Vector) else VotedFactor(classes)
    voted.prob = Array(shares)
    return voted


def _complete_matrix(frame: pd.DataFrame, name: str) -> Floats:
    dtypes = (bare_column(frame, position).dtype for position in range(frame.shape[1]))
    plain = all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)
    x = frame.to_numpy(dtype=float) if plain else read_numbers(frame, name)
    if not sum_of_squares(x) < LARGEST**2 and (faulty := ~(np.abs(x) <= LARGEST).all(axis=0)).any():
        raise DataError(f"no missing or infinite values are allowed in '{name}': see {listing(frame.columns[faulty])}")
    return x
