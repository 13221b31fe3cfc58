"""The files in saved/ were written by R 4.5's saveRDS and save, from one frame with a column of each kind."""

from pathlib import Path

import pandas as pd
import pytest

from npformula import levels, lm, load_rdata, read_rds
from npformula.conditions import DataError

SAVED = Path(__file__).parent / "saved"
pytestmark = pytest.mark.filterwarnings("error")


def test_a_frame_keeps_levels_dates_and_row_names():
    frame = read_rds(SAVED / "frame.rds")
    assert frame.index.tolist() == ["2", "3", "4", "5", "6"]
    assert levels(frame["g"]) == ["lo", "mid", "hi", "none"]
    assert frame["o"].cat.ordered and levels(frame["o"]) == ["3", "2", "1"]
    assert frame["day"].iloc[0] == pd.Timestamp("2024-03-02") and pd.isna(frame["day"].iloc[-1])
    assert frame["at"].iloc[0] == pd.Timestamp("2024-03-01 13:00", tz="Europe/Paris")
    assert lm("y ~ k + ok", frame).nobs() == 3


def test_a_workspace_gives_its_objects_by_name():
    objects = load_rdata(str(SAVED / "frames.RData"))
    assert objects["named"].index.tolist() == list("abcdef")
    assert objects["tibble"]["s"].iloc[0] == "é"


@pytest.mark.filterwarnings("ignore")
def test_another_kind_of_file_is_named():
    with pytest.raises(DataError, match=r"test_files\.py"):
        read_rds(__file__)
