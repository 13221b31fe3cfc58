"""The generics that read a `pcr` or `plsr` fit."""

from __future__ import annotations

from typing import Any

from npformula.fits.dispatch import call_method


def RMSEP(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the root mean squared error of prediction of a `pcr` or `plsr` fit, as R's ``RMSEP`` does.

    Parameters
    ----------
    estimate : one or more of ``"train"``, ``"CV"``, ``"adjCV"`` and ``"test"``, or ``"all"``. By default the test error
        if there is `newdata`, else the cross-validated errors if the fit has them, else the training error.
    newdata : a test set, with the response.
    ncomp : the sizes of model; by default each.
    comps : judge one model of just these components.
    intercept : whether to include the model with no component.

    Examples
    --------
    >>> fit = plsr("mpg ~ wt + hp", data("mtcars"), scale=True, validation="LOO")
    >>> RMSEP(fit, "CV")
    (Intercept)      1 comps      2 comps
          6.123        2.797        2.775
    """
    return call_method("RMSEP", fit, args, options)


def MSEP(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the mean squared error of prediction, as R's ``MSEP`` does. The options are those of `RMSEP`.

    Examples
    --------
    >>> fit = plsr("mpg ~ wt + hp", data("mtcars"), scale=True, validation="LOO")
    >>> MSEP(fit, "train")
    (Intercept)      1 comps      2 comps
         35.189        6.367        6.095
    """
    return call_method("MSEP", fit, args, options)


def R2(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the share of the response's variance that is predicted, as R's ``R2`` does; options as in `RMSEP`.

    Examples
    --------
    >>> fit = plsr("mpg ~ wt + hp", data("mtcars"), scale=True, validation="LOO")
    >>> R2(fit)
    (Intercept)      1 comps      2 comps
       -0.06556      0.77770      0.78109
    """
    return call_method("R2", fit, args, options)


def explvar(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the percentage of the predictors' variance in each component, as R's ``explvar`` does.

    Examples
    --------
    >>> fit = plsr("mpg ~ wt + hp", data("mtcars"), scale=True, validation="LOO")
    >>> explvar(fit)
      Comp 1   Comp 2
    82.89544 17.10456
    """
    return call_method("explvar", fit, args, options)


def scores(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return each row's value on each component, as R's ``scores`` does.

    Examples
    --------
    >>> fit = plsr("mpg ~ wt + hp", data("mtcars"), scale=True, validation="LOO")
    >>> scores(fit).head(1)
                Comp 1     Comp 2
    Mazda RX4 0.811693 0.04401533
    """
    return call_method("scores", fit, args, options)


def loadings(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the regression of each predictor on the components, as R's ``loadings`` does.

    Examples
    --------
    >>> fit = plsr("mpg ~ wt + hp", data("mtcars"), scale=True, validation="LOO")
    >>> loadings(fit).round(3)
       Comp 1 Comp 2
    wt -0.716 -0.667
    hp -0.700  0.745
    """
    return call_method("loadings", fit, args, options)


def loading_weights(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the direction that makes each component, as R's ``loading.weights`` does.

    Examples
    --------
    >>> fit = plsr("mpg ~ wt + hp", data("mtcars"), scale=True, validation="LOO")
    >>> loading_weights(fit).round(3)
       Comp 1 Comp 2
    wt -0.745 -0.667
    hp -0.667  0.745
    """
    return call_method("loading_weights", fit, args, options)


def Yloadings(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Return the regression of each response on the components, as R's ``Yloadings`` does.

    Examples
    --------
    >>> fit = plsr("mpg ~ wt + hp", data("mtcars"), scale=True, validation="LOO")
    >>> Yloadings(fit).round(3)
        Comp 1 Comp 2
    mpg   4.24  0.906
    """
    return call_method("Yloadings", fit, args, options)


def validationplot(fit: Any, /, *args: Any, **options: Any) -> Any:
    """Plot the error of prediction against the number of components, as R's ``validationplot`` does.

    Parameters
    ----------
    val_type : ``"RMSEP"``, ``"MSEP"`` or ``"R2"``.
    estimate, newdata, ncomp, intercept : as in `RMSEP`.
    ax : the axes to draw on.

    Examples
    --------
    >>> fit = plsr("mpg ~ wt + hp", data("mtcars"), scale=True, validation="LOO")
    >>> ax = validationplot(fit, val_type="MSEP")
    """
    return call_method("validationplot", fit, args, options)
