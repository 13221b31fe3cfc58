"""Summaries of data."""

__all__: list[str] = []
