"""Cubic smoothing splines on a B-spline basis (O'Sullivan, 1986), by banded solves in linear time."""
