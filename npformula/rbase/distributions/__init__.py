"""Probability distributions, and draws from them on R's stream."""

__all__: list[str] = []
