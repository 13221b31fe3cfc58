"""The generics for tests, intervals and influence."""

__all__: list[str] = []
