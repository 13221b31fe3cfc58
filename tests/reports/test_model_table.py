import numpy as np
import pytest

import npformula as nf
from npformula.conditions import ArgumentError, NotApplicableError


def cells(table, label, below=False):
    rows = table.sheet.rows
    return rows[[row[0] for row in rows].index(label) + below][1:]


@pytest.fixture
def women():
    return nf.data("Womenlf")


def test_classes_get_columns_and_cut_points_come_last(women):
    fits = {"O": nf.polr("partic ~ hincome", women), "M": nf.multinom("partic ~ hincome + children", women)}
    table = nf.model_table(fits, statistic=None, gof="nobs")
    assert table.sheet.headings[1:] == [("O", ""), ("M", "not.work"), ("M", "parttime")]
    labels = ["hincome", "(Intercept)", "childrenpresent", "fulltime|not.work", "not.work|parttime", "Observations"]
    assert sorted(row[0] for row in table.sheet.rows[:3]) == sorted(labels[:3])
    assert [row[0] for row in table.sheet.rows[3:]] == labels[3:]
    assert [float(cell.rstrip("*")) for cell in cells(table, "hincome")[1:]] == list(
        fits["M"].coef()["hincome"].round(3)
    )
    assert cells(table, "Observations") == ["263", "263", ""]


def test_odds_ratios_have_delta_method_errors_and_profile_intervals():
    fit = nf.glm("am ~ qsec", nf.data("mtcars"), family=nf.binomial)
    ratio, error = np.exp(fit.coef()["qsec"]), np.sqrt(fit.vcov().iloc[1, 1])
    table = nf.model_table([fit, fit], exponentiate=[True, False])
    assert cells(table, "qsec")[0] == f"{ratio:.3f}"
    assert cells(table, "qsec", below=True) == [f"({ratio * error:.3f})", f"({error:.3f})"]
    low, high = np.exp(fit.confint(level=0.9).loc["qsec"])
    table = nf.model_table(fit, exponentiate=True, statistic="conf.int", conf_level=0.9)
    assert cells(table, "qsec", below=True) == [f"[{low:.3f}, {high:.3f}]"]
    assert "90% confidence" in str(table)


def test_a_robust_covariance_changes_errors_and_stars():
    fit = nf.lm("interlocks ~ assets", nf.data("Ornstein"))
    table = nf.model_table([fit, fit], vcov_=[None, nf.hccm], decimals=6, stars={"!": 1e-20})
    assert cells(table, "assets", below=True)[1] == f"({np.sqrt(nf.hccm(fit).iloc[1, 1]):.6f})"
    assert [cell.endswith("!") for cell in cells(table, "assets")] == [True, False]


@pytest.mark.parametrize("unit", [1e-12, 1e-4, 1, 1e3, 1e6, 1e12])
def test_no_estimate_shows_as_zero_whatever_its_units(unit):
    fit = nf.lm("dist ~ I(speed * unit)", nf.data("cars"))
    table = nf.model_table(fit, stars=False)
    assert float(cells(table, "I(speed * unit)")[0]) == pytest.approx(3.932409 / unit, rel=0.06)
    assert float(cells(table, "I(speed * unit)", below=True)[0].strip("()")) > 0


def test_terms_are_kept_omitted_and_merged():
    duncan = nf.data("Duncan")
    fits = [nf.lm("prestige ~ type + income", duncan), nf.lm("prestige ~ log(income) + I(0 * income)", duncan)]
    table = nf.model_table(fits, omit="type", rename={"income": "Pay", "log(income)": "Pay"}, statistic=None, gof=[])
    assert [row[0] for row in table.sheet.rows] == ["(Intercept)", "Pay", "I(0 * income)"]
    assert all(cells(table, "Pay"))
    assert cells(table, "I(0 * income)") == ["", "NA"]
    table = nf.model_table(fits, keep=["income", "type"], statistic=None, gof=[])
    assert [row[0] for row in table.sheet.rows] == ["income", "typeprof", "typewc"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"omit": "incme"}, "did you mean 'income'"),
        ({"rename": {"income": "A", "education": "A"}}, "in one model"),
        ({"gof": "RMSE"}, "'gof' must be one of"),
        ({"vcov_": [None, None]}, "2 values for 1 fits"),
        ({"statistic": "t"}, "'statistic' must be one of"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ArgumentError, match=message):
        nf.model_table(nf.lm("prestige ~ income + education", nf.data("Duncan")), **options)


def test_a_fit_without_coefficients_is_refused():
    with pytest.raises(NotApplicableError, match="loess"):
        nf.model_table(nf.loess("dist ~ speed", nf.data("cars")))
