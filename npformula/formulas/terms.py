"""From a formula's syntax tree to its terms, in R's order."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from formulaic.formula import SimpleFormula
from formulaic.parser.types import ASTNode, Factor, FormulaParser, Operator, OperatorResolver, OrderedSet, Term

from npformula.conditions import FormulaError
from npformula.formulas.parser import parse_any_length, sides
from npformula.formulas.syntax import Apply, Chain, Constant, Group, Name, Node, Unary, joined

MAX_TERMS = 20_000
_MAX_PRODUCTS = 100_000
_OPERATORS = {"+", "-", "*", ":", "/", "^", "%in%"}


@dataclass(frozen=True, repr=False, eq=False)
class Terms:
    """What R's ``terms`` gives. Variables are known by their deparsed text, and a term by its variables."""

    tree: Node  # the formula, with any dot written out
    response: Node | None
    variables: dict[str, Node]  # of the right-hand side, in order of first mention, removed ones included
    formula: SimpleFormula
    intercept: bool
    offsets: tuple[str, ...]
    repeats_response: bool = False  # the response also stood on the right, and was dropped from there

    @cached_property
    def term_variables(self) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(factor.expr for factor in term.factors) for term in self.formula)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(":".join(variables) for variables in self.term_variables)

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The variables that some term uses."""
        used = {variable for variables in self.term_variables for variable in variables}
        return tuple(variable for variable in self.variables if variable in used)

    def select(self, positions: Iterable[int], *, intercept: bool | None = None) -> Terms:
        """Keep the terms at `positions`, with the response and the offsets."""
        chosen = SimpleFormula([self.formula[position] for position in positions])
        narrowed = replace(self, formula=chosen, intercept=self.intercept if intercept is None else intercept)
        return replace(narrowed, tree=narrowed.simplified())

    def simplified(self) -> Node:
        """Return the formula written term by term, as R's ``update`` leaves it."""
        parts = [joined(":", [self._operand(name) for name in names]) for names in self.term_variables]
        parts = [*parts, *(self.variables[name] for name in self.offsets)] or [Constant(1.0)]
        right = joined("+", parts)
        if not self.intercept:
            right = Chain((*parts, Constant(1.0)), ("+",) * (len(parts) - 1) + ("-",))
        return _formula(self.response, right)

    def _operand(self, variable: str) -> Node:
        node = self.variables[variable]
        return Group(node) if isinstance(node, (Chain, Unary)) else node


def read_terms(formula: Node, columns: Callable[[], Sequence[str]] = tuple) -> Terms:
    """Expand a formula. `columns` gives the names that a dot stands for, and is called only if there is one."""
    return _read_terms(formula.text, tuple(columns()) if "." in formula.names else ())


def updated_formula(old: Node, change: Node) -> Node:
    """Put each side of `old` for the dots on that side of `change`, and simplify, as R's ``update`` does."""
    (old_left, old_right), (left, right) = sides(old), sides(change)
    if left is None or (old_left is None and left.text == "."):
        left = old_left
    elif old_left is not None:
        left = _fill_dots(left, old_left, in_calls=True)
    return read_terms(_formula(left, _fill_dots(right, old_right, in_calls=True))).simplified()


@functools.lru_cache(maxsize=256)
def _read_terms(text: str, columns: tuple[str, ...]) -> Terms:
    tree = parse_any_length(text)
    response, right = sides(tree)
    if "." in right.names:
        in_response = () if response is None else response.names
        others: list[Node] = [Name(column) for column in columns if column not in in_response]
        if not columns:
            raise FormulaError("'.' in a formula stands for the other columns of the data, but there are no data")
        right = _fill_dots(right, joined("+", others) if others else Constant(None, "NULL"), in_calls=False)
        tree = _formula(response, right)
    while isinstance(response, Group):
        response = response.inner

    variables = {node.text: node for node in _variables(right)}
    offsets = tuple(name for name, node in variables.items() if isinstance(node, Apply) and node.function == "offset")
    # The response is the formula's first variable, should it recur in an interaction.
    rank = {name: position for position, name in enumerate(variables)} | ({response.text: -1} if response else {})
    terms, repeats_response = [], False
    for term in RFormulaParser(RResolver()).get_terms("", context={"tree": right}).root:
        if response is not None and [factor.expr for factor in term.factors] == [response.text]:
            repeats_response = True
        elif not any(factor.expr in offsets for factor in term.factors):
            terms.append(Term(sorted(term.factors, key=lambda factor: rank[factor.expr])))
    intercept = _last_intercept(right, adding=True) is not False
    return Terms(tree, response, variables, SimpleFormula(terms), intercept, offsets, repeats_response)


class RFormulaParser(FormulaParser):
    """Hands formulaic the tree that our own R parser made, with each variable as an opaque factor."""

    def get_tokens_from_formula(self, formula: str, *, context: MutableMapping[str, Any]) -> list[Any]:
        return []

    def get_ast_from_tokens(self, tokens: Iterable[Any], *, context: MutableMapping[str, Any]) -> Any:
        return self._translate(context["tree"])

    def _node(self, symbol: str, *operands: Any) -> ASTNode[Any]:
        return ASTNode(self.operator_resolver.operator_table[symbol][0], operands)

    def _translate(self, node: Node) -> Any:
        match node:
            case Group(inner) | Unary("+", inner):
                return self._translate(inner)
            case Unary("-", _) | Constant(0 | 1 | None):
                return self._node("+")
            case Constant():
                raise FormulaError(
                    f"invalid term {node.text} in the formula; arithmetic goes inside I(), as in I(2 * x), "
                    "and a column's odd name in backticks"
                )
            case Chain((base, power), ("^",)):
                if not (isinstance(power, Constant) and isinstance(power.value, float) and 1 <= power.value < 1e9):
                    raise FormulaError(
                        f"invalid power in the formula: {node.text}; for arithmetic write I({node.text})"
                    )
                crossing = functools.partial(_power, times=int(power.value))
                return ASTNode(Operator("^", arity=1, precedence=0, to_terms=crossing), [self._translate(base)])
            case Chain(operands, operators) if _is_structure(node):
                result = self._translate(operands[0])
                for symbol, run in groupby(zip(operators, operands[1:], strict=True), key=lambda pair: pair[0]):
                    result = self._node(symbol, result, *(self._translate(operand) for _, operand in run))
                return result
        return Factor(node.text, eval_method="lookup", metadata={"tree": node})


class RResolver(OperatorResolver):
    """What R's formula operators do to sets of terms. Each takes any number of operands, from the left."""

    @property
    def operators(self) -> list[Operator]:
        def folded(combine: Callable[[Any, Any], Any]) -> Callable[..., Any]:
            return lambda *operands: functools.reduce(combine, operands)

        meanings = {
            "+": _union,
            "-": lambda left, *removed: OrderedSet(
                term for gone in [_union(*removed)] for term in left if term not in gone
            ),
            ":": folded(_products),
            "*": folded(lambda left, right: _union(left, right, _products(left, right))),
            "/": folded(lambda left, right: _union(left, _products(_all_variables(left), right))),
            "%in%": folded(lambda left, right: _products(left, _all_variables(right))),
        }
        return [Operator(symbol, arity=2, precedence=0, to_terms=meaning) for symbol, meaning in meanings.items()]


def _union(*operands: Iterable[Term]) -> OrderedSet[Term]:
    terms: dict[Term, None] = {}
    for operand in operands:
        for term in operand:
            terms[term] = None
            if len(terms) > MAX_TERMS:
                raise FormulaError(f"the formula expands to more than {MAX_TERMS:,} terms, on reaching {term}")
    return OrderedSet(terms)


def _products(left: OrderedSet[Term], right: OrderedSet[Term]) -> OrderedSet[Term]:
    if len(left) * len(right) > _MAX_PRODUCTS:
        raise FormulaError(
            f"the formula expands to too many terms: it crosses {len(left):,} terms, from {next(iter(left))} on, "
            f"with {len(right):,}; the limit is {MAX_TERMS:,} terms"
        )
    return _union(first * second for first in left for second in right)


def _power(base: OrderedSet[Term], times: int) -> OrderedSet[Term]:
    crossed = base
    for _ in range(min(times, len(base) + 1) - 1):
        crossed = _products(base, crossed)
    return crossed


def _all_variables(terms: OrderedSet[Term]) -> OrderedSet[Term]:
    return OrderedSet([Term(factor for term in terms for factor in term.factors)])


def _is_structure(node: Node) -> bool:
    """Whether a node combines terms, rather than being a variable."""
    if isinstance(node, Chain):
        return _OPERATORS.issuperset(node.operators)
    return isinstance(node, Group) or (isinstance(node, Unary) and node.operator in "+-")


def _variables(node: Node) -> Iterator[Node]:
    if _is_structure(node):
        for child in node.children():
            yield from _variables(child)
    elif isinstance(node, Chain) and node.operators[0] in ("|", "||", "~") and _looks_like_grouping(node):
        raise FormulaError(
            f"'{node.text}': random effects and conditioning are not supported; a logical 'or' goes in I()"
        )
    elif not isinstance(node, Constant):
        yield node


def _looks_like_grouping(node: Chain) -> bool:
    first = node.operands[0]
    return (
        node.operators[0] == "~" or isinstance(first, Constant) or (isinstance(first, Chain) and _is_structure(first))
    )


def _last_intercept(node: Node, *, adding: bool) -> bool | None:
    """Return what the last 0 or 1 under `node` says of the intercept, or None if there is neither."""
    if isinstance(node, Constant) and node.value in (0, 1):
        return (node.value == 1) == adding
    if not _is_structure(node):
        return None
    signs = ("+", *node.operators) if isinstance(node, Chain) else (getattr(node, "operator", "+"),)
    for sign, child in reversed(list(zip(signs, node.children(), strict=True))):
        if sign != "^" and (said := _last_intercept(child, adding=adding != (sign == "-"))) is not None:
            return said
    return None


def _fill_dots(node: Node, filling: Node, *, in_calls: bool) -> Node:
    def fill(child: Node, *, bracket: bool) -> Node:
        if isinstance(child, Name) and child.name == ".":
            return Group(filling) if bracket and isinstance(filling, (Chain, Unary)) else filling
        match child:
            case Group(inner):
                return Group(fill(inner, bracket=False))
            case Unary(operator, operand):
                return Unary(operator, fill(operand, bracket=True))
            case Chain(operands, operators):
                return Chain(tuple(fill(operand, bracket=True) for operand in operands), operators)
            case Apply(function, arguments, keywords) if in_calls:
                return Apply(function, tuple(fill(argument, bracket=False) for argument in arguments), keywords)
        return child

    return fill(node, bracket=False)


def _formula(response: Node | None, right: Node) -> Node:
    return Unary("~", right) if response is None else Chain((response, right), ("~",))
