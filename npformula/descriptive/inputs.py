"""Telling frames from vectors, whichever library they come from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import choose
from npformula.formulas.dataset import Dataset


def as_frame(x: Any) -> pd.DataFrame | None:
    """Return a pandas, Polars or Arrow frame, or a dict of columns, as a pandas frame; for anything else, None."""
    if isinstance(x, pd.DataFrame):
        return x
    if isinstance(x, Mapping) or (not isinstance(x, pd.Series) and hasattr(type(x), "columns")):
        return Dataset.read(x, "x").to_pandas()
    return None


def switch(argument: str, value: Any) -> bool:
    """Return an option that must be True or False."""
    return choose(argument, bool(value) if isinstance(value, np.bool_) else value, [True, False])
