"""Reading and rebuilding expressions of libcst's syntax tree."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import cast

import libcst as cst

_EMPTY = cst.Module([])
_TIGHT_EQUAL = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))


def code(node: cst.CSTNode) -> str:
    return _EMPTY.code_for_node(node)


def key(node: cst.CSTNode | str) -> str:
    """Equal for expressions that differ only in spaces and quotes."""
    return re.sub(r"\s", "", node if isinstance(node, str) else code(node)).replace('"', "'")


def operand(node: cst.BaseExpression) -> str:
    """Its code, in a form after which a dot or a bracket may follow."""
    is_atom = isinstance(node, cst.Name | cst.Attribute | cst.Subscript | cst.Call) or node.lpar
    return code(node) if is_atom else f"({code(node)})"


def _children(node: cst.CSTNode) -> list[cst.CSTNode]:
    """Without the words that are no variables, as `b` is none in `a.b` and in `f(b=1)`."""
    if isinstance(node, cst.Attribute | cst.Arg):
        return [node.value]
    return [child for child in node.children if not isinstance(child, cst.IndentedBlock)]


def walk(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The node and its parts, outer ones first. The statements of an indented block are not among them."""
    yield node
    for child in _children(node):
        yield from walk(child)


def names(*nodes: cst.CSTNode) -> set[str]:
    return {part.value for node in nodes for part in walk(node) if isinstance(part, cst.Name)}


def calls(node: cst.CSTNode, pattern: str) -> list[cst.Call]:
    return [part for part in walk(node) if isinstance(part, cst.Call) and re.fullmatch(pattern, called(part))]


def called(node: cst.CSTNode | None) -> str:
    """`fit`, for `model.fit(X, y)`; empty for what is no call."""
    function = node.func if isinstance(node, cst.Call) else None
    if isinstance(function, cst.Attribute):
        return function.attr.value
    return function.value if isinstance(function, cst.Name) else ""


def receiver(call: cst.Call) -> cst.BaseExpression | None:
    """`model`, for `model.fit(X, y)`."""
    return call.func.value if isinstance(call.func, cst.Attribute) else None


def root(node: cst.CSTNode | None) -> str:
    """`table`, for `table.drop(columns="id")["age"].values`."""
    while isinstance(node, cst.Attribute | cst.Subscript | cst.Call):
        node = node.func if isinstance(node, cst.Call) else node.value
    return node.value if isinstance(node, cst.Name) else ""


def string(node: cst.CSTNode | None) -> str | None:
    value = node.evaluated_value if isinstance(node, cst.SimpleString) else None
    return value if isinstance(value, str) else None


def index(node: cst.Subscript) -> cst.BaseExpression | None:
    """`"age"`, for `table["age"]`."""
    first = node.slice[0].slice
    return first.value if isinstance(first, cst.Index) and len(node.slice) == 1 else None


def positional(call: cst.Call) -> list[cst.BaseExpression]:
    return [each.value for each in call.args if not each.keyword and not each.star]


def argument(call: cst.Call, position: int | None, *keywords: str) -> cst.BaseExpression | None:
    for each in call.args:
        if each.keyword and each.keyword.value in keywords:
            return each.value
    given = positional(call)
    return given[position] if position is not None and position < len(given) else None


def features_and_labels(call: cst.Call, first: int = 0) -> list[cst.BaseExpression]:
    """As far as the call is given them, from the position `first` on."""
    given = argument(call, first, "X", "x", "data"), argument(call, first + 1, "y", "label")
    return [each for each in given if each]


def listed(*nodes: cst.CSTNode) -> str:
    return ", ".join(map(code, nodes))


def keywords(call: cst.Call, *wanted: str) -> list[str]:
    """Each of these that the call has, as `name=value`."""
    return [f"{name}={code(value)}" for name in wanted if (value := argument(call, None, name))]


def with_keywords(call: cst.Call, **changes: str | None) -> cst.Call:
    """None takes a keyword out. The layout of the other arguments stays."""
    arguments = []
    for each in call.args:
        name = each.keyword.value if each.keyword else ""
        if name not in changes:
            arguments.append(each)
        elif value := changes.pop(name):
            arguments.append(each.with_changes(value=cst.parse_expression(value)))
    added = [
        cst.Arg(cst.parse_expression(value), cst.Name(name), _TIGHT_EQUAL) for name, value in changes.items() if value
    ]
    if not call.args:
        return call.with_changes(args=added)
    arguments += added
    last = call.args[-1]
    between = call.args[-2].comma if len(call.args) > 1 else cst.MaybeSentinel.DEFAULT
    for at, each in enumerate(arguments):
        if at == len(arguments) - 1:
            arguments[at] = each.with_changes(comma=last.comma, whitespace_after_arg=last.whitespace_after_arg)
        elif each.value is last.value or each in added:
            arguments[at] = each.with_changes(comma=between, whitespace_after_arg=cst.SimpleWhitespace(""))
    return call.with_changes(args=arguments)


def matches(node: cst.CSTNode, mapping: Mapping[str, str]) -> Iterator[tuple[cst.CSTNode, str]]:
    """The outermost expressions in `node` that read like a key of `mapping`, each with its value."""
    wanted = {key(old): new for old, new in mapping.items()}
    pending = [node]
    while pending:
        part = pending.pop()
        if isinstance(part, cst.BaseExpression) and key(part) in wanted:
            yield part, wanted[key(part)]
        else:
            pending += _children(part)


class Replacer(cst.CSTTransformer):
    def __init__(self, replacements: Mapping[cst.CSTNode, cst.CSTNode]) -> None:
        self._replacements = dict(replacements)

    def on_leave(self, original_node: cst.CSTNode, updated_node: cst.CSTNode) -> cst.CSTNode:  # type: ignore[override]
        if original_node not in self._replacements:
            return updated_node
        # The replacement may have kept parts of the original that are to be replaced too, or the original itself.
        others = {old: new for old, new in self._replacements.items() if old is not original_node}
        return cast(cst.CSTNode, self._replacements[original_node].visit(Replacer(others)))


def substituted(node: cst.BaseExpression, mapping: Mapping[str, str]) -> cst.BaseExpression:
    replacements = {part: cst.parse_expression(new) for part, new in matches(node, mapping)}
    return cast(cst.BaseExpression, node.visit(Replacer(replacements)))
