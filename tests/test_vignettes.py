import re
import warnings
from pathlib import Path

import pytest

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
