"""Rulers that stamp one tick, against matplotlib's own."""

import io
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest

import npformula as nf
from npformula.graphics.rulers import stop_stamps

CARS = nf.data("cars")
CHANGES = {
    "none": lambda ax: None,
    "size": lambda ax: ax.figure.set_size_inches(4, 5),
    "label": lambda ax: ax.set_ylabel("two\nlines", fontsize=16, labelpad=12),
    "limits": lambda ax: ax.set(xlim=(30, -1000), ylim=(-110_000, 100)),
    "factor": lambda ax: ax.set(xlim=(0, 3e9), ylim=(1e6, 1e6 + 1)),
    "look": lambda ax: ax.tick_params(labelsize=14, labelrotation=35, length=9, direction="inout", colors="red"),
    "grid": lambda ax: ax.grid(),
    "bare": lambda ax: ax.tick_params(labelleft=False, labelbottom=False),
    "spine": lambda ax: ax.spines["left"].set_position(("outward", 15)),
    "hidden": lambda ax: ax.xaxis.set_visible(False),
    "top": lambda ax: ax.xaxis.tick_top(),
    "right": lambda ax: ax.yaxis.set_label_position("right"),
    "coords": lambda ax: ax.yaxis.set_label_coords(0.1, 0.8),
    "one tick": lambda ax: ax.get_xticklabels()[2].set_color("red"),
    "minor": lambda ax: ax.minorticks_on(),
    "log": lambda ax: ax.set_yscale("log"),
    "format": lambda ax: ax.yaxis.set_major_formatter("{x:.3f} m"),
    "twin": lambda ax: ax.twinx().plot([5, 20], [1, 2]),
    "aligned": lambda ax: (ax.set_ylim(0, 90_000), ax.figure.align_labels()),
    "cleared": lambda ax: (ax.clear(), ax.set(xlabel="a", ylabel="b")),
}


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


def pixels(figure):
    file = io.BytesIO()
    figure.savefig(file, format="raw", dpi=60)
    return np.frombuffer(file.getvalue(), np.uint8).astype(int)


def two_panels():
    return nf.av_plots(nf.lm("dist ~ speed + I(speed^2)", CARS), layout=[2, 1], id=False)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_an_altered_plot_has_the_pixels_that_matplotlib_gives_it(change):
    ours, theirs = two_panels(), two_panels()
    for ax in theirs.axes:
        stop_stamps(ax.xaxis)
        stop_stamps(ax.yaxis)
    for figure in (ours, theirs):
        change(figure.axes[0])
    assert np.abs(pixels(ours) - pixels(theirs)).max() < 8


def test_ticks_are_made_only_when_they_are_asked_for():
    ax = nf.plot("dist ~ speed", CARS)
    before = pixels(ax.figure)
    assert len(ax.xaxis.majorTicks) == len(ax.yaxis.majorTicks) == 1
    assert np.abs(before - pixels(pickle.loads(pickle.dumps(ax.figure)))).max() < 8
    assert [label.get_text() for label in ax.get_xticklabels()] == ["0", "5", "10", "15", "20", "25", "30"]
    assert np.abs(before - pixels(ax.figure)).max() < 8
