import numpy as np
import pytest

import npformula as nf


@pytest.mark.parametrize("row", ["minister", "conductor"])
def test_measures_equal_those_from_leaving_the_row_out(row):
    duncan = nf.data("Duncan")
    fit = nf.lm("prestige ~ income + type", duncan, weights="1 / education")
    without = fit.update(data=duncan.drop(row))
    change, unit_errors = fit.coef() - without.coef(), np.sqrt(np.diag(fit.vcov())) / fit.sigma()
    np.testing.assert_allclose(nf.dfbeta(fit).loc[row], change)
    np.testing.assert_allclose(nf.dfbetas(fit).loc[row], change / unit_errors / without.sigma())
    assert nf.cooks_distance(fit)[row] == pytest.approx(change @ np.linalg.solve(fit.vcov(), change) / fit.rank)
    assert nf.covratio(fit)[row] == pytest.approx(np.linalg.det(without.vcov()) / np.linalg.det(fit.vcov()))
    flagged = fit.update("~ . + flag", duncan.assign(flag=1.0 * (duncan.index == row)))
    assert nf.rstudent(fit)[row] == pytest.approx(flagged.summary().coefficients["t value"]["flag"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [2, 3])
def test_too_few_rows_give_nan_in_silence(rows):
    fit = nf.lm("mpg ~ wt", nf.data("mtcars").iloc[1 : rows + 1])
    for measure in nf.rstudent, nf.dffits, nf.dfbetas, nf.covratio:
        assert np.isnan(measure(fit).to_numpy()).all()


def test_changing_a_result_leaves_the_fit_alone():
    fit = nf.lm("dist ~ speed", nf.data("cars"))
    for measure in nf.hatvalues, nf.rstudent, nf.dfbeta:
        first = measure(fit)
        first.iloc[0] = 99
        assert np.all(measure(fit).iloc[0] != 99)


def test_a_vif_is_one_over_the_share_that_the_others_leave():
    cars = nf.data("mtcars")
    unexplained = 1 - nf.lm("wt ~ hp + qsec", cars).summary().r_squared
    assert nf.vif(nf.lm("mpg ~ wt + hp + qsec", cars))["wt"] == pytest.approx(1 / unexplained)


def test_multinom_vifs_ignore_the_baseline_and_the_origin():
    women = nf.data("Womenlf")
    plain = nf.vif(nf.multinom("partic ~ hincome + children", women))
    np.testing.assert_allclose(
        nf.vif(nf.multinom("partic ~ I(hincome + 500) + children", women, ref="parttime")), plain
    )


def test_rows_too_many_to_print_still_set_the_format(monkeypatch):
    cars = nf.data("cars")
    cars.iloc[-1] = [25, 9000]
    rows = nf.influence_measures(nf.lm("dist ~ speed", cars)).summary()
    whole = str(rows).splitlines()
    monkeypatch.setattr("npformula.diagnostics.measures.MAX_PRINT", rows.shape[1])
    *shown, note = str(rows).splitlines()
    assert shown[-1].split() == whole[len(shown) - 1].split()
    assert f"omitted {len(rows) - 1} row" in note
    assert shown[-1].startswith("1    0.17   -0.15")  # as wide as the last row needs
