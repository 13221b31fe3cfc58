"""The textbook data sets."""

from __future__ import annotations

import functools
import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from npformula.conditions import ArgumentError, choose, suggestion
from npformula.rbase.containers import Table
from npformula.rbase.labels import text_array

_MANY_NAMES = 2000


def data(name: str | None = None, package: str | None = None) -> pd.DataFrame:
    """Return a fresh copy of one of R's data frames; with no `name`, list them.

    Parameters
    ----------
    package : ``"ISLR"``, ``"carData"``, ``"MASS"``, ``"datasets"`` or ``"ISLR2"``. By default the first of these that
        has the name.

    Examples
    --------
    >>> data("Boston").shape, data("Boston", package="ISLR2").shape
    ((506, 14), (506, 13))
    """
    index = _index()
    entries = list(zip(index["name"], index["package"], strict=True))
    if package is not None:
        package = choose("package", package, dict.fromkeys(index["package"]))
    if name is None:
        listed = Table(index, index=row_names(len(entries)))
        return listed if package is None else listed[listed["package"] == package]
    homes = [home for known, home in entries if known == name]
    if not homes:
        raise ArgumentError(
            f"data set '{name}' not found{suggestion(str(name), index['name']) or '; data() lists them'}"
        )
    if package is not None and package not in homes:
        raise ArgumentError(f"data set '{name}' is not in {package}, but in {' and '.join(homes)}")
    return _read(package or homes[0], name).copy()


def row_names(count: int) -> pd.Index:
    """Return R's default row names: "1", "2", ...."""
    if count > _MANY_NAMES and getattr(pd.Index([], dtype=str).dtype, "storage", None) == "pyarrow":
        # Arrow writes the digits itself, without making a Python string for each row.
        return pd.Index(np.arange(1, count + 1), dtype="int64[pyarrow]").astype(str)
    return pd.Index(text_array(list(map(str, range(1, count + 1)))), dtype=None if count else str, copy=False)


@functools.cache
def _folder() -> Path:
    """Find the files: inside the package once it is installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "_data" if (package / "_data").is_dir() else package.parent / "data"


@functools.cache
def _index() -> dict[str, list[Any]]:
    return dict(json.loads((_folder() / "index.json").read_bytes()))


@functools.lru_cache(maxsize=32)
def _read(package: str, name: str) -> pd.DataFrame:
    content = json.loads(gzip.decompress((_folder() / package / f"{name}.json.gz").read_bytes()))
    frame = pd.DataFrame({column["name"]: _column(column) for column in content["columns"]})
    frame.index = pd.Index(content["row_names"]) if "row_names" in content else row_names(len(frame))
    return frame


def _column(column: dict[str, Any]) -> Any:
    kind, values = column["type"], column["values"]
    if kind in ("factor", "ordered"):
        codes = np.array([-1 if code is None else code for code in values])
        return pd.Categorical.from_codes(codes, column["levels"], ordered=kind == "ordered")
    if kind == "date":
        return np.array(values, dtype="datetime64[s]")
    if kind == "logical":
        return pd.array(values, dtype="boolean") if None in values else np.array(values)
    if kind == "character":
        return values
    return np.array(values, dtype=float if kind == "double" or None in values else np.int64)
