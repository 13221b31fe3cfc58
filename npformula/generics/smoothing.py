"""The generics of linear smoothers."""

__all__: list[str] = []
