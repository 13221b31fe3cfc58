"""Telling frames from vectors, whichever library they come from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from npformula.core.arrays import Floats
from npformula.formulas.dataset import Dataset
from npformula.rbase.columns import read_numbers


def as_frame(x: Any) -> pd.DataFrame | None:
    """Return a pandas, Polars or Arrow frame, or a dict of columns, as a pandas frame; for anything else, None."""
    if isinstance(x, pd.DataFrame):
        return x
    if isinstance(x, Mapping) or (not isinstance(x, pd.Series) and hasattr(type(x), "columns")):
        return Dataset.read(x, "x").to_pandas()
    return None


def frame_numbers(frame: pd.DataFrame) -> Floats:
    """Return a frame of numbers as a matrix, which may share its memory; a column of anything else is refused."""
    if all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in frame.dtypes.tolist()):
        return frame.to_numpy(dtype=float)
    return np.array([read_numbers(column, str(label)) for label, column in frame.items()]).T
