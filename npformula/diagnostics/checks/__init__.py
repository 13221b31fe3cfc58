"""Tests of a model's assumptions, and the transformations that mend them."""

__all__: list[str] = []
