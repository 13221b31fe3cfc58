import builtins
import inspect
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import npformula

ROOT = Path(__file__).parents[1]


def python(code, folder):
    return subprocess.run([sys.executable, "-c", code], cwd=folder, check=True, capture_output=True, text=True).stdout


def test_importing_loads_nothing_heavy():
    loaded = python("from npformula import *; import sys; print(*sys.modules)", ROOT).split()
    assert not {"matplotlib", "statsmodels", "scipy.stats", "numba"} & set(loaded)


@pytest.mark.parametrize(("switch", "expected"), [("enable", "True\n"), ("disable", "False\n")])
def test_importing_leaves_the_garbage_collector_as_it_was(switch, expected):
    assert python(f"import gc; gc.{switch}(); from npformula import rnorm; print(gc.isenabled())", ROOT) == expected


def test_public_names_hide_no_builtin_and_have_examples():
    assert not set(npformula.__all__) & set(dir(builtins))
    assert len(set(npformula.__all__)) == len(npformula.__all__)
    assert [name for name in npformula.__all__ if ">>>" not in (inspect.getdoc(getattr(npformula, name)) or "")] == []


def test_a_name_spelt_as_in_r_gets_the_right_one():
    with pytest.raises(AttributeError, match="did you mean 'log_lik'"):
        _ = npformula.logLik


def test_the_wheel_carries_the_data_and_the_notice(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "_build")
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert {"npformula/py.typed", "npformula/core/loess/NOTICE"} <= set(wheel.namelist())
    printed = python("import npformula as nf; print(nf.__file__, nf.data('Auto').shape)", tmp_path / "site")
    assert str(tmp_path / "site") in printed
    assert "(392, 9)" in printed


def test_type_checkers_are_shown_every_part():
    shown = re.findall(r"from npformula\.([\w.]+) import \*", Path(npformula.__file__).read_text("utf-8"))
    assert sorted(shown) == sorted(npformula._PARTS)


def test_each_part_can_be_the_first_imported():
    """Unpickling a fit imports its module before any other."""
    code = f"""import importlib, sys
for part in {npformula._PARTS}:
    importlib.import_module("npformula." + part)
    for name in [name for name in sys.modules if name.startswith("npformula")]:
        del sys.modules[name]
print("done")"""
    assert python(code, ROOT) == "done\n"
