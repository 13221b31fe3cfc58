"""Several effects of one model."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from npformula.conditions import ArgumentError, listing, suggestion
from npformula.rbase.containers import Printable
from npformula.rbase.show import list_text


class _Unknown(ArgumentError, KeyError, AttributeError):
    """Lets ``in``, ``get`` and ``hasattr`` work on a list of results."""

    __str__ = ValueError.__str__


class NamedResults(Printable, Mapping[str, Any]):
    """Results by name, by attribute, or by 0-based position. A list of keys or a slice picks several."""

    _ignored: ClassVar = str.maketrans({" ": None, "*": ":"})

    def __init__(self, items: Mapping[str, Any], heading: str = "", captions: Sequence[str] | None = None) -> None:
        self._items, self._heading = dict(items), heading
        self._captions = dict(zip(self._items, captions or [""] * len(items), strict=True))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, (list, slice)):
            names = list(self._items)[key] if isinstance(key, slice) else [self._name(one) for one in key]
            return type(self)(
                {name: self[name] for name in names}, self._heading, [self._captions[name] for name in names]
            )
        return self._items[self._name(key)]

    def __getattr__(self, name: str) -> Any:
        return object.__getattribute__(self, name) if name.startswith("_") else self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def _name(self, key: Any) -> str:
        names = list(self._items)
        if isinstance(key, numbers.Integral) and -len(names) <= int(key) < len(names):
            return names[int(key)]
        matches = [name for name in names if name.translate(self._ignored) == str(key).translate(self._ignored)]
        if not matches:
            raise _Unknown(f"there is no effect {key!r}, only {listing(names, 30)}{suggestion(str(key), names)}")
        return key if key in matches else matches[0]

    def r_text(self, digits: int | None = None) -> str:
        return self._heading + "\n".join(self._captions[name] + item.r_text(digits) for name, item in self.items())


class EffectFrames(NamedResults):
    """A data frame for each effect."""

    def r_text(self, digits: int | None = None) -> str:
        return list_text(self._items, digits)


class EffectList(NamedResults):
    """The effects of several terms, predictors or responses."""

    def summary(self, type: str | None = None) -> NamedResults:
        """Return each effect with its confidence limits."""
        captions = [self._captions[name] + getattr(item, "predictor_heading", "") for name, item in self.items()]
        return NamedResults({name: item.summary(type) for name, item in self.items()}, self._heading, captions)

    def as_data_frame(self, **options: Any) -> EffectFrames:
        """Return a data frame for each effect."""
        return EffectFrames({name: item.as_data_frame(**options) for name, item in self.items()})

    def plot(self, selection: Any = None, **options: Any) -> Any:
        """Draw all the effects in one figure, or those in `selection`: names or 0-based positions."""
        from npformula.effects.plotting import plot_effects

        return plot_effects(_leaves(self if selection is None else self[selection]), **options)


def _leaves(item: Any) -> list[Any]:
    return [leaf for part in item.values() for leaf in _leaves(part)] if isinstance(item, EffectList) else [item]
