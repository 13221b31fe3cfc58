import html.parser
import re

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import npformula as nf
from npformula.conditions import ArgumentError, DataError, NotApplicableError

AWKWARD = [
    *["<b>", "a_b", "50%", "x|y", "Pr(>|t|)", "[1]", "*a*", "a--b", r"\input{x}", "$x$", "&amp;", "`c`", "#1", "~~s~~"],
    *[
        "![a](b)",
        "<script>alert(1)</script>",
        "1. one",
        "12) twelve",
        "- item",
        "-",
        "+",
        "---",
        "> quote",
        "é^2",
        "a\\",
    ],
]


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data.strip())


def page_of(text, format):
    return Page(text if format == "html" else MarkdownIt().enable(["table", "strikethrough"]).render(text))


@pytest.fixture
def duncan():
    return nf.lm("prestige ~ income + type", nf.data("Duncan"))


@pytest.mark.parametrize("format", ["html", "markdown"])
@pytest.mark.parametrize("name", AWKWARD)
def test_a_name_stays_text_in_every_part_of_a_table(name, format):
    frame = pd.DataFrame({"n": [1.5], name: [name]}, index=[name])
    page = page_of(nf.export(frame, format, title=name), format)
    assert page.texts.count(name) == 4
    assert page.tags <= {"style", "table", "caption", "thead", "tbody", "tr", "th", "td", "p", "strong"}


@pytest.mark.parametrize("format", ["html", "markdown"])
def test_random_text_stays_text_in_a_report(format):
    random = np.random.default_rng(0)
    marks = [*"\\`*_{}[]()<>#+-.!|&~$=:%1a ", "1.", "--", "```"]
    for text in [*AWKWARD, *("".join(random.choice(marks, random.integers(1, 7))) for _ in range(300))]:
        line = " ".join(text.split())
        page = page_of(nf.Report().heading(text).text(text).render(format), format)
        assert not line or page.texts.count(line) == 2, text
        assert page.tags <= {"html", "head", "meta", "title", "style", "body", "h2", "p"}, text


def test_latex_escapes_names_and_keeps_minus_signs():
    frame = pd.DataFrame({"Pr(>|t|)": [0.5, 0.25, 0.1], "a_b": [-1.0, 2, 3]}, index=["[50%]", r"\input{x}", "a--b"])
    latex = nf.export(frame, "latex", title="#1 & <b>")
    for code in [
        r"\textbar{}t\textbar{}",
        r"a\_b",
        r"{[}50\%{]}",
        r"{\textbackslash}input\{x\}",
        "a{-}-b",
        "$-$1",
        r"\#1 \&",
    ]:
        assert code in latex


@pytest.mark.parametrize("format", ["text", "markdown", "html", "latex"])
def test_every_kind_of_table_exports(duncan, format):
    kinds = {
        "typeprof": [duncan, duncan.summary(), duncan.coef(), duncan.confint(), nf.model_table(duncan)],
        "Residuals": [nf.anova(duncan), nf.Anova(duncan)],
        "lower": [nf.Effect("type", duncan)],
        "parttime": [nf.multinom("partic ~ hincome", nf.data("Womenlf")).summary()],
        "Medium": [nf.polr("Sat ~ Cont", nf.data("housing"), weights="Freq").summary()],
    }
    for word, results in kinds.items():
        for result in results:
            assert word in nf.export(result, format)


def test_a_long_table_is_whole_and_a_huge_one_is_refused():
    frame = pd.DataFrame({"x": np.arange(1500)})
    with pd.option_context("styler.render.max_rows", 10):
        for format in ["html", "latex"]:
            assert "1499" in nf.export(frame, format)
    with pytest.raises(DataError, match="to_csv"):
        nf.export(pd.DataFrame(np.zeros((200_001, 1))))
    with pytest.raises(NotApplicableError, match="list"):
        nf.export([1, 2])


def scripted_report(path):
    nf.set_seed(1)
    fit = nf.loess("y ~ x", {"x": nf.runif(50), "y": nf.rnorm(50)})
    line = nf.lm("dist ~ speed", nf.data("cars"))
    nf.Report("A").add("text", fit, nf.plot(fit), nf.model_table(line)).table(nf.anova(line)).save(path)
    return path.read_bytes()


@pytest.mark.parametrize("name", ["report.html", "report.md"])
def test_the_same_script_writes_the_same_self_contained_file(name, tmp_path):
    first = scripted_report(tmp_path / name)
    assert first == scripted_report(tmp_path / name)
    assert b"data:image/png;base64," in first
    assert not re.search(rb"https?://", first)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(UnicodeEncodeError):
        nf.Report("\ud800").save(path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(ArgumentError, match=r"\.html"):
        nf.Report().save(tmp_path / "report.pdf")
    with pytest.raises(ArgumentError, match="no folder"):
        nf.Report().save(tmp_path / "absent" / "report.md")


def test_printed_output_cannot_close_its_fence():
    page = page_of(nf.Report().add(pd.DataFrame({"a": [1]}, index=["```"]), ["<i>"]).render("markdown"), "markdown")
    assert page.tags == {"pre", "code"}


def test_a_contingency_table_keeps_its_dimensions():
    counts = nf.ftable(nf.data("mtcars")[["am", "vs", "cyl"]])
    lines = [line.split() for line in nf.export(counts).split("\n")]
    assert lines[:2] == [["cyl"] * 3, ["am", "vs", "4", "6", "8"]]
    assert lines[3] == ["0", "0", "0", "0", "12"]
