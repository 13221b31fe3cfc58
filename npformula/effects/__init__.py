"""Effect displays."""

__all__: list[str] = []
