"""Influence and collinearity."""

__all__: list[str] = []
