"""Frames as people have them give the clean frame's result, or a message that names the cause."""

import datetime
import decimal
import io
import pickle
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from npformula import binomial, data, glm, lm, loess, multinom
from npformula.conditions import DataError, DataWarning, FormulaError

pytestmark = pytest.mark.filterwarnings("error")
FORMULA = "y ~ x + k + g + site + ok + when"


def clean():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "y": random.normal(size=80).round(3),
            "x": random.normal(size=80).round(2),
            "k": random.integers(100, size=80),
            "g": pd.Categorical(random.choice(["lo", "mid", "hi"], 80), ["lo", "mid", "hi"]),
            "site": random.choice(["north", "East", "west"], 80),
            "ok": random.random(80) < 0.5,
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(900, size=80), unit="D"),
        }
    )
    frame.loc[3, "x"], frame.loc[5, "site"], frame.loc[7, "g"], frame.loc[9, "when"] = np.nan, None, np.nan, pd.NaT
    return frame


def through_excel(frame):
    file = io.BytesIO()
    frame.to_excel(file, index=False)
    return pd.read_excel(file).astype({"g": frame["g"].dtype})


FORMS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow dtypes": lambda d: pa.Table.from_pandas(d).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow table": pa.Table.from_pandas,
    "polars": lambda d: pl.from_pandas(d).with_columns(pl.col("g").cast(pl.String).cast(pl.Enum(["lo", "mid", "hi"]))),
    "objects": lambda d: d.astype({name: object for name in d if name != "g"}),
    "small integers": lambda d: d.astype({"k": "uint8"}),
    "decimals": lambda d: d.assign(y=[decimal.Decimal(str(value)) for value in d["y"]]),
    "dates": lambda d: d.assign(when=d["when"].dt.date),
    "arrow dates": lambda d: d.assign(when=d["when"].dt.date.astype(pd.ArrowDtype(pa.date32()))),
    "periods": lambda d: d.assign(when=d["when"].dt.to_period("D")),
    "zoned": lambda d: d.assign(when=d["when"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "sparse": lambda d: d.astype({"x": pd.SparseDtype(float)}),
    "repeated labels": lambda d: d.set_axis(np.arange(80) % 3),
    "two-level index": lambda d: d.set_index(["g", "k"], drop=False),
    "dict of lists": lambda d: {name: d[name].array if name == "g" else d[name].tolist() for name in d},
    "excel": through_excel,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_frame_gives_one_fit(form):
    expected, frame = lm(FORMULA, clean()), FORMS[form](clean())
    fit = lm(FORMULA, frame)
    pd.testing.assert_series_equal(fit.coef(), expected.coef())
    np.testing.assert_allclose(expected.predict(frame), fit.predict(clean()))
    assert str(fit.residuals())
    wider = f"{FORMULA} + I(x^2)"
    pd.testing.assert_series_equal(pickle.loads(pickle.dumps(fit)).update(wider).coef(), lm(wider, clean()).coef())


def test_many_rows_without_labels_are_numbered_as_few_are():
    few, many = (lm("y ~ 1", {"y": np.arange(rows)}).fitted().index for rows in (5, 5000))
    assert many.dtype == few.dtype
    assert many.tolist() == [str(row + 1) for row in range(5000)]


def test_dates_are_compared_with_and_read_from_text():
    fit = lm("y ~ when", clean(), subset="when < '2025-01-01' & when >= as.Date('2024-02-01')")
    assert fit.nobs() == clean()["when"].between("2024-02-01", "2024-12-31").sum()
    np.testing.assert_allclose(
        fit.predict({"when": ["2024-05-06"]}), fit.predict({"when": [datetime.date(2024, 5, 6)]})
    )
    with pytest.raises(DataError, match="01/02/2024"):
        fit.predict({"when": ["01/02/2024"]})


@pytest.mark.parametrize("formula", ["y ~ x", "x ~ y", "y ~ log(x)", "y ~ I(x > 0)", "y ~ poly(x, 2)"])
@pytest.mark.parametrize(("offender", "advice"), [("?", "na_values"), ("1,5", "decimal="), ("$3", "strip")])
def test_numbers_held_as_text_name_the_column_and_the_value(formula, offender, advice):
    frame = clean().astype({"x": object})
    frame.loc[11, "x"] = offender
    with pytest.raises(DataError) as caught:
        lm(formula, frame)
    assert all(part in str(caught.value) for part in ("x", f"'{offender}'", advice))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "2", "?", "3"], "numbers as text"),
        (["yes", "no", "yes ", "no"], "differ only in spaces"),
        ([f"{day} May" for day in range(60)], "60 different values"),
    ],
)
def test_doubtful_text_warns_at_the_users_line_unless_it_is_made_a_factor(values, message):
    frame = clean().assign(t=np.resize(values, 80))
    with pytest.warns(DataWarning, match=message) as caught:
        doubted = lm("y ~ t", frame)
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(lm("y ~ factor(t)", frame).coef(), doubted.coef())


@pytest.mark.parametrize(
    ("text", "message"),
    [("y;x\n1;2\n", "sep=';'"), ("Survey,,,\ny,x,a,b\n1,2,3,4\n", "skiprows"), (" y , x\n1,2\n", "did you mean ' y '")],
)
def test_a_misread_file_is_recognised(text, message):
    with pytest.raises(FormulaError, match=message):
        lm("y ~ x", pd.read_csv(io.StringIO(text)))


def test_names():
    frame = clean().rename(columns={"x": unicodedata.normalize("NFD", "größe"), "k": 7})
    assert lm("y ~ größe + `7`", frame).coef().index.tolist() == ["(Intercept)", "größe", "`7`"]
    with pytest.raises(DataError, match="duplicate column names: 'y'"):
        lm("y ~ k", clean().rename(columns={"x": "y"}))


def test_long_identifiers_are_not_merged():
    assert len(lm("y ~ factor(id)", clean().assign(id=10**15 + np.arange(80) % 4)).coef()) == 4
    with pytest.raises(DataError, match=r"factor\(id\).*astype"):
        lm("y ~ factor(id)", clean().assign(id=10**18 + np.arange(80) % 4))


@pytest.mark.parametrize("term", ["id", "factor(number)", "coded", "factor(number %% 900):factor(number %% 901)"])
def test_an_identifier_as_a_factor_is_refused_by_name(term):
    frame = pd.DataFrame({"y": 1.0, "number": np.arange(60_000)})
    frame["id"], frame["coded"] = "id" + frame["number"].astype(str), frame["number"].astype("category")
    with pytest.raises(DataError) as caught:
        lm(f"y ~ {term}", frame)
    assert term.replace(" ", "") in str(caught.value)
    assert lm("y ~ . - id - coded", frame, subset="id != 'id7'").nobs() == 59_999


def test_too_many_terms_are_refused():
    with pytest.raises(FormulaError, match="terms"):
        lm(f"y ~ ({' + '.join('abcdefghijklmnopqrstuvwxz')})^26", clean())


def test_a_fit_works_in_another_process():
    shift, bend = 3, lambda x: np.abs(x) ** 0.5
    fit = lm("y ~ bend(x + shift) + ns(k, 3) * g", clean())
    assert bend(shift) > 0
    program = (
        "import pickle, sys; fit, new = pickle.load(sys.stdin.buffer); print(fit.update('. ~ . - g').predict(new))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        input=pickle.dumps((fit, clean())),
        capture_output=True,
        check=True,
        cwd=Path(__file__).parents[2],
    )
    assert done.stdout.decode().split() == str(fit.update(". ~ . - g").predict(clean())).split()


def test_fitting_in_threads():
    chile = data("Chile")
    jobs = [
        lambda: lm("statusquo ~ poly(population, 2) * sex", chile),
        lambda: glm("sex ~ ns(age, 4) + region", chile, family=binomial),
        lambda: multinom("vote ~ statusquo + education", chile),
        lambda: loess("statusquo ~ age", chile),
    ]
    expected = [str(job()) for job in jobs]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda job: str(job()), jobs * 6)) == expected * 6


@pytest.mark.parametrize("twin", ["CAFÉ", "café.", "cafe\u0301", "ｃafé"])
def test_two_spellings_of_one_label_are_named(twin):
    with pytest.warns(DataWarning, match="'shop' has levels that differ only"):
        lm("y ~ shop", {"y": [1, 2, 4, 3, 5], "shop": ["café", "bar", twin, "bar", "café"]})


def test_a_response_whose_squares_would_vanish_is_refused():
    with pytest.raises(DataError, match="'y' is below 1e-100"):
        lm("y ~ x", {"x": [1, 2, 3], "y": [0, 1e-200, 3e-200]})
