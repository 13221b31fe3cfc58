"""R's statistical models in Python: the same formulas, the same digits, the same layout."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from npformula.conditions import suggestion
from npformula.descriptive import *
from npformula.diagnostics import *
from npformula.diagnostics.checks import *
from npformula.diagnostics.plots import *
from npformula.effects import *
from npformula.generics.basic import *
from npformula.generics.inference import *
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

__version__ = "0.1.0"

if not TYPE_CHECKING:
    # Each part imported above lists its own public names.
    __all__ = sorted(
        name
        for module_name, module in list(sys.modules.items())
        if module_name.startswith("npformula.")
        for name in vars(module).get("__all__", ())
    )

    def __getattr__(name: str) -> object:
        raise AttributeError(f"npformula has no '{name}'{suggestion(name, __all__)}")
