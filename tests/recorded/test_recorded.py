import re
import warnings

import pytest

from npformula.conditions import NpformulaError, NpformulaWarning
from tests.recorded.casefile import FOLDER, agree, comparable, read_cases, run_python

CASES = [
    pytest.param(case, id=f"{path.stem}/{case.name}")
    for path in sorted(FOLDER.glob("*.cases"))
    for case in read_cases(path)[1]
]


@pytest.mark.parametrize("case", CASES)
def test_prints_what_r_printed(case):
    source = case.part("py>")
    if case.mode in ("error", "warning"):
        expect = pytest.raises if case.mode == "error" else pytest.warns
        kind = NpformulaError if case.mode == "error" else NpformulaWarning
        with expect(kind, match=re.compile(case.argument, re.IGNORECASE | re.DOTALL)):
            run_python(source)
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NpformulaWarning)
        expected, actual = (comparable(text, case.mode) for text in (case.part("|"), run_python(source)))
    assert expected
    if not agree(expected, actual, case.mode, case.argument):
        assert actual == expected
