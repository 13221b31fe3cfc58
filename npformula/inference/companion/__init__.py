"""The inference of Fox and Weisberg's car package."""

__all__: list[str] = []
