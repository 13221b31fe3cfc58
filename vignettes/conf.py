"""Builds the manual: ``sphinx-build -W vignettes vignettes/_build/html``."""

import inspect
import re
import sys
from collections import defaultdict

from docutils import nodes
from docutils.statemachine import StringList
from jupyter_client import KernelManager
from sphinx.util.docutils import SphinxDirective

import npformula
from npformula.fits.fit import Fit
from npformula.models.regression.lm_fit import LinearFit

project = html_title = "npformula"
release = npformula.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_show_copyright = False

nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_in_temp = True
nb_execution_timeout = 120
nb_merge_streams = True
KernelManager.transport_encryption.default_value = "auto"  # otherwise each page's kernel warns
myst_heading_anchors = 3
myst_enable_extensions = ["dollarmath"]

strip_signature_backslash = True
default_role = "literal"
napoleon_use_param = False  # keeps parameters that share a description together
add_module_names = False
autodoc_typehints = "none"
autodoc_default_options = {"members": True}
toc_object_entries_show_parents = "hide"

_PARAMETER = re.compile(r"^(\*{0,2}\w+(?:, \*{0,2}\w+)*) : ", re.MULTILINE)


def split_parameters(app, what, name, item, options, lines):
    """The docstrings describe a parameter on its own line, where Napoleon would expect a type."""
    lines[:] = _PARAMETER.sub(r"\1\n    ", "\n".join(lines)).split("\n")


def fit_classes():
    """Return, by the name of each function that makes a fit, the class of that fit."""
    functions = {name: inspect.unwrap(getattr(npformula, name)) for name in npformula.__all__}
    returned = {
        name: vars(sys.modules[function.__module__]).get(re.split(r"\W", function.__annotations__.get("return", ""))[0])
        for name, function in functions.items()
        if inspect.isfunction(function)
    }
    returned["lm"] = LinearFit  # its annotation also has to cover a fit of several responses
    return {name: kind for name, kind in returned.items() if isinstance(kind, type) and issubclass(kind, Fit)}


class FitMethods(SphinxDirective):
    """Documents each version of each method that a generic calls, under the models that share it."""

    def run(self):
        lines, classes = [], fit_classes()
        for generic in npformula.__all__:
            versions = defaultdict(list)
            for model, kind in classes.items():
                method = getattr(kind, generic, None)
                is_own = inspect.isfunction(method) and method is not getattr(npformula, generic)
                if is_own and "NoReturn" not in method.__annotations__.values():
                    versions[method].append(model)
            lines += [generic, "-" * len(generic), ""] if versions else []
            for method, models in versions.items():
                lines += [f"For {', '.join(f'`{model}`' for model in models)}:", ""]
                lines += [f".. automethod:: {method.__module__}.{method.__qualname__}", "   :no-index:", ""]
        section = nodes.section()
        self.state.nested_parse(StringList(lines, "methods"), 0, section, match_titles=True)
        return section.children


def setup(app):
    app.connect("autodoc-process-docstring", split_parameters, priority=100)
    app.add_directive("fit-methods", FitMethods)
