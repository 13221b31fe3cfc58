import doctest
import re
import warnings
from pathlib import Path

import pytest

import npformula
from npformula.conditions import NpformulaError

FOLDER = Path(__file__).parents[1] / "vignettes"
CELL = re.compile(r"^```\{code-cell\}[^\n]*\n((?::[^\n]*\n)*)(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [path for path in sorted(FOLDER.glob("[!_]*/*.md")) if CELL.search(path.read_text("utf-8"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(FOLDER).as_posix())
def test_every_cell_runs_without_a_warning_from_another_library(page, tmp_path, monkeypatch):
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    scope = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for options, code in CELL.findall(page.read_text("utf-8")):
            if "raises-exception" in options:
                with pytest.raises(NpformulaError):
                    exec(code, scope)
            else:
                exec(code, scope)
            plt.close("all")
    assert [str(warning.message) for warning in caught if issubclass(warning.category, RuntimeWarning)] == []


def test_the_table_of_r_functions_names_only_functions_that_exist():
    table = (FOLDER / "manual" / "coming-from-r.md").read_text("utf-8").partition("## From each R function")[2]
    ours = re.findall(r"`(\w+)`(?! →| or `stargazer)", table)
    assert len(ours) > 150
    assert [name for name in ours if name not in npformula.__all__] == []


def test_the_readme_shows_real_output():
    session = re.search(r"```pycon\n(.*?)```", (FOLDER.parent / "README.md").read_text("utf-8"), re.DOTALL)[1]
    example = doctest.DocTestParser().get_doctest(session.replace("\n\n", "\n<BLANKLINE>\n"), {}, "README", None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert (outcome.failed, outcome.attempted) == (0, 8)
