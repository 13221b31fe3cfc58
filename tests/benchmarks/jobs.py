"""A typical call of every model on `survey` data, and of what follows it."""

import npformula as nf
from tests.benchmarks.harness import PREDICTORS

NUMBERS = "x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8"

FITS = {
    "lm": lambda d: nf.lm(f"y ~ {PREDICTORS}", d),
    "glm": lambda d: nf.glm(f"binary ~ {PREDICTORS}", d, family=nf.binomial),
    "glm_nb": lambda d: nf.glm_nb("count ~ x1 + f + g", d),
    "multinom": lambda d: nf.multinom(f"grade ~ {PREDICTORS}", d),
    "polr": lambda d: nf.polr(f"grade ~ {PREDICTORS}", d),
    "nested_logit": lambda d: nf.nested_logit(f"grade ~ {PREDICTORS}", d),
    "loess": lambda d: nf.loess("curve ~ x1", d),
    "loess, two predictors": lambda d: nf.loess("curve ~ x1 + x2", d),
    "smooth_spline": lambda d: nf.smooth_spline("curve ~ x1", d),
    "gam": lambda d: nf.gam("curve ~ s(x1) + s(x2) + f", d),
    "regressogram": lambda d: nf.regressogram("curve ~ x1", d, bins=6),
    "knn_reg": lambda d: nf.knn_reg("curve ~ x1", d, k=25),
    "local_mean": lambda d: nf.local_mean("curve ~ x1", d, bandwidth=0.5),
    "nadaraya_watson": lambda d: nf.nadaraya_watson("curve ~ x1", d, bandwidth=0.2),
    "local_poly": lambda d: nf.local_poly("curve ~ x1", d, bandwidth=0.3),
    "lda": lambda d: nf.lda(f"grade ~ {NUMBERS}", d),
    "qda": lambda d: nf.qda(f"grade ~ {NUMBERS}", d),
    "naive_bayes": lambda d: nf.naive_bayes(f"grade ~ {PREDICTORS}", d),
    "knn": lambda d: nf.knn("grade ~ x1 + x2", d, k=5),
    "regsubsets": lambda d: nf.regsubsets(f"y ~ {PREDICTORS}", d),
    "glmnet": lambda d: nf.glmnet(f"y ~ {PREDICTORS}", d),
    "cv_glmnet": lambda d: nf.cv_glmnet(f"y ~ {PREDICTORS}", d),
    "pcr": lambda d: nf.pcr(f"y ~ {NUMBERS}", d, validation="CV"),
    "plsr": lambda d: nf.plsr(f"y ~ {NUMBERS}", d, validation="CV"),
}


def whole_analysis(model, frame):
    """Fit, print the summary, and predict for as many new rows."""
    fit = FITS[model](frame)
    return [len(str(fit.summary())), len(nf.augment(fit, newdata=frame))]
