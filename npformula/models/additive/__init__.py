"""Smoothing splines and additive models."""

__all__: list[str] = []
