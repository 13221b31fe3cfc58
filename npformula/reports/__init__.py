"""Tidy frames, tables of several models, and documents."""

__all__: list[str] = []
