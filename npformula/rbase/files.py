"""Frames that R saved."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import DataError


def read_rds(file: str | os.PathLike[str]) -> Any:
    """Read the object that R's ``saveRDS`` wrote. A data frame keeps its factor levels, dates and row names.

    Examples
    --------
    >>> import rdata
    >>> path = rdata.TESTDATA_PATH / "test_dataframe.rds"
    >>> levels(read_rds(path)["class"])
    ['a', 'b']
    """
    import rdata

    return _read(rdata.read_rds, file, ".rds")


def load_rdata(file: str | os.PathLike[str]) -> dict[str, Any]:
    """Read the objects that R's ``save`` wrote, by name. Unlike R's ``load``, it defines no variables.

    Examples
    --------
    >>> import rdata
    >>> list(load_rdata(rdata.TESTDATA_PATH / "test_dataframe.rda"))
    ['test_dataframe']
    """
    import rdata

    return {str(name): item for name, item in _read(rdata.read_rda, file, ".rda").items()}


def _read(reader: Callable[..., Any], file: str | os.PathLike[str], extension: str) -> Any:
    from rdata.conversion import DEFAULT_CLASS_MAP

    def frame(columns: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
        made = DEFAULT_CLASS_MAP["data.frame"](columns, attributes)
        # As strings, R's row numbers cannot be mistaken for positions.
        return made.set_axis(list(map(str, made.index))).set_axis(list(map(str, made.columns)), axis=1)

    constructors: dict[Any, Any] = {
        **DEFAULT_CLASS_MAP,
        **dict.fromkeys(["data.frame", "tbl_df", "spec_tbl_df", "data.table"], frame),
        "Date": lambda days, _: _times(days, "D"),
        "POSIXct": lambda seconds, attributes: (
            _times(seconds, "s").tz_localize("UTC").tz_convert(str(attributes.get("tzone", [""])[0]) or "UTC")
        ),
    }
    try:
        return reader(Path(file), constructor_dict=constructors)
    except (NotImplementedError, ValueError, EOFError) as error:
        raise DataError(f"'{file}' could not be read as R's {extension} format: {error}") from error


def _times(counts: Any, unit: str) -> Any:
    return pd.to_datetime(np.ma.filled(np.ma.asarray(counts).astype(float), np.nan), unit=unit).array
