"""Gives the docstrings' examples the names that ``from npformula import *`` gives users."""

import os
import sys

import numpy as np
import pandas as pd
import pytest

import npformula

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(autouse=True)
def fresh_session(request):
    if isinstance(request.node, pytest.DoctestItem):
        public = {name: getattr(npformula, name) for name in npformula.__all__}
        request.getfixturevalue("doctest_namespace").update(public, np=np, pd=pd)
    before = npformula.options()
    npformula.set_seed(0, sample_kind="Rejection")
    yield
    npformula.options(**before)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
