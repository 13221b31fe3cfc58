"""R's statistical models in Python: the same formulas, the same digits, the same layout."""

from __future__ import annotations

import contextlib
import gc
import importlib
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from npformula.conditions import suggestion

__version__ = "0.2.1"

if TYPE_CHECKING:
    from npformula.descriptive import *
    from npformula.diagnostics import *
    from npformula.diagnostics.checks import *
    from npformula.diagnostics.plots import *
    from npformula.effects import *
    from npformula.generics.basic import *
    from npformula.generics.inference import *
    from npformula.generics.influence import *
    from npformula.generics.plots import *
    from npformula.generics.smoothing import *
    from npformula.inference import *
    from npformula.inference.companion import *
    from npformula.models.additive import *
    from npformula.models.classifiers import *
    from npformula.models.local import *
    from npformula.models.regression import *
    from npformula.models.selection import *
    from npformula.models.smoothers import *
    from npformula.rbase import *
    from npformula.rbase.distributions import *
    from npformula.reports import *
    from npformula.resampling import *
else:
    # Each part lists its own public names, and is imported when a name is not in those before it.
    _PARTS = (
        "rbase",
        "generics.basic",
        "models.regression",
        "generics.inference",
        "generics.influence",
        "generics.plots",
        "generics.smoothing",
        "models.local",
        "resampling",
        "descriptive",
        "diagnostics",
        "diagnostics.checks",
        "diagnostics.plots",
        "effects",
        "inference",
        "inference.companion",
        "models.additive",
        "models.classifiers",
        "models.selection",
        "models.smoothers",
        "rbase.distributions",
        "reports",
    )
    _IMPORTING = threading.RLock()

    @contextlib.contextmanager
    def _collector_paused() -> Iterator[None]:
        """Importing makes no garbage, yet a tenth of its time would go on looking for some."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()

    def __getattr__(name: str) -> object:
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"npformula has no '{name}'")
        public = []
        with _IMPORTING, _collector_paused():
            for part in _PARTS:
                module = importlib.import_module(f"npformula.{part}")
                globals().update({own: getattr(module, own) for own in module.__all__ if own not in globals()})
                if name in module.__all__:
                    return globals()[name]
                public += module.__all__
        if name == "__all__":
            return sorted(public)
        raise AttributeError(f"npformula has no '{name}'{suggestion(name, public)}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")
