"""Kernel and nearest-neighbour smoothers, and density estimates."""

__all__: list[str] = []
