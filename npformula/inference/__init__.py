"""Analysis of variance, model selection by terms, and intervals."""

__all__: list[str] = []
