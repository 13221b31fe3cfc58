"""What each diagnostic plot shows."""

__all__: list[str] = []
