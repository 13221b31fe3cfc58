"""The record of how a model was asked for: enough to print ``Call:``, to update it, and to refit it on other rows."""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import numpy as np

from npformula.conditions import ArgumentError, DataError, suggestion
from npformula.core.arrays import Integers
from npformula.formulas.builder import build_frame, without_r_prefix
from npformula.formulas.dataset import Dataset, snapshot
from npformula.formulas.environment import Environment
from npformula.formulas.frame import ModelFrame
from npformula.formulas.parser import parse, parse_formula
from npformula.formulas.scope import Scope
from npformula.formulas.smooths import refuse_smooths
from npformula.formulas.syntax import Apply, Constant, Name, Node
from npformula.formulas.terms import Terms, read_terms, updated_formula
from npformula.printing.settings import settings
from npformula.rbase.containers import Printable

Options = ParamSpec("Options")
Result_co = TypeVar("Result_co", covariant=True)

_EXPRESSIONS = ("subset", "weights", "offset", "etastart", "mustart")
_FRAME_ARGUMENTS = ("subset", "weights", "offset", "na_action", "contrasts")
_LONGEST_SHOWN = 20  # a longer list shows by name


class ModelFunction(Protocol[Options, Result_co]):
    __name__: str

    def __call__(self, formula: str, data: Any = None, *args: Options.args, **kwargs: Options.kwargs) -> Result_co: ...


def model_function(
    r_name: str, *, before_data: tuple[str, ...] = ()
) -> Callable[[Callable[Concatenate[Call, Options], Result_co]], ModelFunction[Options, Result_co]]:
    """Turn ``fit(call, *, options)`` into the public ``fit(formula, data=None, *, options)``.

    List the options in the order of R's function, which is how ``Call:`` shows them; `before_data` names any that R
    puts ahead of the data.
    """

    def decorate(fit: Callable[Concatenate[Call, Options], Result_co]) -> ModelFunction[Options, Result_co]:
        @functools.wraps(fit)
        def public(formula: str, data: Any = None, **options: Any) -> Any:
            return Call.capture(public, parse_formula(formula), data, options).run()

        signature = inspect.signature(fit)
        keywords = list(signature.parameters.values())[1:]
        leading = list(inspect.signature(public, follow_wrapped=False).parameters.values())[:2]
        order = dict.fromkeys([*before_data, "data", *(parameter.name for parameter in keywords)])
        vars(public).update(
            __signature__=signature.replace(parameters=[*leading, *keywords]), r_name=r_name, order=order
        )
        return public  # type: ignore[return-value]

    return decorate


@dataclass(frozen=True, repr=False, eq=False)
class Call(Printable):
    """A model function with copies of all that it was given."""

    function: Any
    formula: Node
    environment: Environment
    arguments: dict[str, Any]
    names: dict[str, str]  # how to show the data, and any argument that is not a literal
    # The option as it stood, so that a refit, in any process, codes factors alike.
    default_contrasts: tuple[str, str] = field(default_factory=lambda: settings.contrasts, kw_only=True)

    @classmethod
    def capture(cls, function: Any, formula: Node, data: Any, options: Mapping[str, Any]) -> Call:
        """Record a call, looking up the formula's other names in the scope of whoever called into the package."""
        blank = cls(function, formula, Environment(Dataset({}, [], 0, None)), {}, {})
        return blank._amended(formula, data, options)

    def run(self) -> Any:
        try:
            return self.function.__wrapped__(self, **self.arguments)
        except MemoryError as error:
            raise DataError(
                f"there is not enough memory to fit '{self.formula.text[:200]}' to {self.environment.size:,} rows "
                f"({error}); is one of the terms a factor with very many levels?"
            ) from None

    @cached_property
    def terms(self) -> Terms:
        return read_terms(self.formula, lambda: self.environment.data.names)

    def frame(
        self,
        *,
        drop_levels: bool = True,
        terms: Terms | None = None,
        matrix_offset: bool = False,
        smooths: bool = False,
    ) -> ModelFrame:
        """Build the model frame, with whichever of subset, weights, offset, na_action and contrasts were given."""
        given = {name: self.arguments[name] for name in _FRAME_ARGUMENTS if name in self.arguments}
        frame = build_frame(
            terms or self.terms,
            self.environment,
            default_contrasts=self.default_contrasts,
            drop_levels=drop_levels,
            matrix_offset=matrix_offset,
            **given,
        )
        if not smooths:
            refuse_smooths(frame.memories, self.function.__name__)
        return frame

    def updated(self, formula: str | None = None, data: Any = None, **changes: Any) -> Call:
        """Apply R's ``update``. An option set to None goes back to its default."""
        if formula is None:
            return self._amended(None, data, changes)
        change = parse_formula(formula)
        return replace(self, formula=updated_formula(self.terms.tree, change))._amended(change, data, changes)

    def with_variables(self, **variables: Any) -> Call:
        """Give new values to variables that the formula took from the caller's scope."""
        return replace(self, environment=replace(self.environment, variables=self.environment.variables | variables))

    def on_rows(self, positions: Integers) -> Call:
        """Narrow the data to some rows, in place of any subset. Terms then learn from those rows alone."""
        arguments = {name: value for name, value in self.arguments.items() if name != "subset"}
        return replace(self, environment=self.environment.take(positions), arguments=arguments)

    def r_text(self, digits: int | None = None) -> str:
        return self.tree().wrapped()

    def tree(self) -> Apply:
        """Return the call as R code."""
        shown = [name for name in self.function.order if name in self.arguments or name in self.names]
        values = [
            Name(self.names[name]) if name in self.names else as_r_code(name, self.arguments[name]) for name in shown
        ]
        keywords = [name.rstrip("_").replace("_", ".") for name in shown]
        return Apply(self.function.r_name, (self.formula, *values), ("formula", *keywords))

    def _amended(self, new_text: Node | None, data: Any, options: Mapping[str, Any]) -> Call:
        """Take in new data and options. Names in them, and in `new_text`, are looked up now; no others are."""
        scope, arguments, names = Scope(), dict(self.arguments), dict(self.names)
        for name, value in options.items():
            if name not in self.function.order:
                known = list(self.function.order)
                hint = suggestion(name, known) or f"; it takes {', '.join(known)}"
                raise ArgumentError(f"{self.function.__name__} has no option '{name}'{hint}")
            arguments.pop(name, None)
            names.pop(name, None)
            if value is not None:
                arguments[name] = snapshot(value)
                if not is_literal(value):
                    names[name] = scope.name_of(value) or name
        old = self.environment
        dataset = old.data if data is None else Dataset.read(data)
        if data is not None:
            names["data"] = scope.name_of(data) or "data"
        fresh = [parse(options[name]) for name in _EXPRESSIONS if isinstance(options.get(name), str)]
        variables, functions = scope.capture([*fresh, *([new_text] if new_text else [])], dataset)
        variables, functions = old.variables | variables, old.functions | functions
        if "data" in names:
            environment = Environment(dataset, variables, functions, old.rows if data is None else None)
        else:
            environment = replace(Environment.without_data(variables, functions, self.formula.names), rows=old.rows)
            if not environment.size and not variables:
                raise DataError(f"no data were given, and '{self.formula.text}' names no variable of yours")
        return replace(self, environment=environment, arguments=arguments, names=names)


def call_text(function: str, **arguments: Any) -> str:
    """Write the arguments that are not None: literals as they are, and others by the caller's names for them."""
    scope, given = Scope(), {name: value for name, value in arguments.items() if value is not None}

    def written(name: str, value: Any) -> Node:
        if isinstance(value, Node):
            return value
        return as_r_code("", value) if is_literal(value) else Name(scope.name_of(value) or name)

    values = tuple(written(name, value) for name, value in given.items())
    return Apply(function, values, tuple(name.replace("_", ".") for name in given)).wrapped()


def is_literal(value: Any) -> bool:
    """Whether a value is best shown by writing it out."""
    if isinstance(value, (list, tuple, dict)):
        parts = value.values() if isinstance(value, dict) else value
        return len(value) <= _LONGEST_SHOWN and all(map(is_literal, parts))
    is_named = callable(value) and getattr(value, "__name__", "").isidentifier()
    return is_named or isinstance(value, (str, numbers.Real, np.bool_)) or hasattr(type(value), "r_code")


def as_r_code(name: str, value: Any) -> Node:
    """Write a literal argument as it would be typed in R. An object can do so by defining ``r_code(self)``."""
    if isinstance(value, str):
        if name == "na_action":
            return Name("na." + without_r_prefix(value))
        return parse(value) if name in _EXPRESSIONS else Constant(value)
    if isinstance(value, (bool, np.bool_)):
        return Constant(bool(value), str(value).upper())
    if isinstance(value, numbers.Real):
        return Constant(float(value))
    if isinstance(value, dict):
        keys = [str(key) if name == "contrasts" else str(key).replace("_", ".") for key in value]
        return Apply("list", tuple(as_r_code("", item) for item in value.values()), tuple(keys))
    if isinstance(value, (list, tuple)):
        return Apply("c", tuple(as_r_code("", item) for item in value), (None,) * len(value))
    if callable(value):
        return Name(getattr(value, "r_name", value.__name__))
    return parse(value.r_code())
