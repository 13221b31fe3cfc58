"""Reads back the numbers that a plot has drawn."""

import numpy as np
from matplotlib.lines import AxLine


def dots(ax, position=0):
    """Return a set of points as rows of x and y."""
    return [line for line in ax.lines if line.get_linestyle() == "None"][position].get_xydata()


def curve(ax, position=0):
    """Return a curve, less its gaps; reference lines do not count."""
    curves = [
        line
        for line in ax.lines
        if line.get_linestyle() != "None" and not isinstance(line, AxLine) and line.get_transform() is ax.transData
    ]
    points = curves[position].get_xydata()
    return points[~np.isnan(points).any(axis=1)]


def straight(ax):
    """Return the intercept and slope of the first sloping line."""
    line = next(line for line in ax.lines if isinstance(line, AxLine))
    (x, y), slope = line.get_xy1(), line.get_slope()
    return y - slope * x, slope


def band(ax, position=0):
    """Return the lower and upper edges of a band that has no gap."""
    outline = ax.collections[position].get_paths()[0].vertices[:, 1]
    count = (len(outline) - 3) // 2
    return np.array([outline[1 : count + 1], outline[count + 2 : -1][::-1]])


def named(ax):
    """Return the labels of points, which must be whole numbers, in order."""
    return sorted({int(text.get_text()) for placer in ax.artists for text in getattr(placer, "labels", ())})
