"""The generics that draw."""

__all__: list[str] = []
