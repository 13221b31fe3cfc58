"""Subset selection, shrinkage and dimension reduction."""

__all__: list[str] = []
