"""A notebook or a script as statements, and which statements a value comes from."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import libcst as cst
from libcst.metadata import PositionProvider

from grd_jupyter.critic.repairs import nodes
from grd_jupyter.execution.source import Source
from grd_jupyter.execution.statements import CHANGES_ITS_OBJECT
from grd_jupyter.study.records import Site

MASK = "pass  # \ufdd0"
"""Put before a magic, so that its cell parses. It ends in one of Unicode's noncharacters, which no code has."""
_MAGIC = re.compile(r"(?m)^([ \t]*)(?=[%!]|pip3? install )")


@dataclass(eq=False)
class CodeStatement:
    """A simple statement, or the head of a compound one."""

    node: cst.CSTNode
    cell: int
    lines: range
    index: int
    parent: CodeStatement | None

    @cached_property
    def parts(self) -> list[cst.CSTNode]:
        return list(nodes.walk(self.node))

    def calls(self, pattern: str = r"\w+") -> list[cst.Call]:
        return [part for part in self.parts if isinstance(part, cst.Call) and re.fullmatch(pattern, nodes.called(part))]

    @property
    def ancestors(self) -> list[CodeStatement]:
        return [self.parent, *self.parent.ancestors] if self.parent else []

    @property
    def function(self) -> CodeStatement | None:
        return next((each for each in self.ancestors if isinstance(each.node, cst.FunctionDef)), None)

    @property
    def loops(self) -> list[CodeStatement]:
        """Those around it, the innermost first."""
        return [each for each in self.ancestors if isinstance(each.node, cst.For | cst.While)]

    @property
    def only(self) -> cst.BaseSmallStatement | None:
        """What the line holds, if it is one simple statement."""
        node = self.node
        return node.body[0] if isinstance(node, cst.SimpleStatementLine) and len(node.body) == 1 else None

    @property
    def target(self) -> cst.BaseExpression | None:
        only = self.only
        return only.targets[0].target if isinstance(only, cst.Assign) and len(only.targets) == 1 else None

    @property
    def value(self) -> cst.BaseExpression | None:
        return self.only.value if isinstance(self.only, cst.Assign | cst.Expr) else None

    @cached_property
    def _targets(self) -> list[cst.CSTNode]:
        pending: list[cst.CSTNode] = [
            part.target for part in self.parts if isinstance(part, cst.AssignTarget | cst.For | cst.AnnAssign)
        ]
        found = []
        while pending:
            target = pending.pop()
            if isinstance(target, cst.Tuple | cst.List):
                pending += [each.value for each in target.elements]
            else:
                found.append(target)
        return found

    @cached_property
    def binds(self) -> set[str]:
        if isinstance(self.node, cst.FunctionDef | cst.ClassDef):
            return {self.node.name.value}
        imported = [
            part.evaluated_alias or part.evaluated_name for part in self.parts if isinstance(part, cst.ImportAlias)
        ]
        return {each.value for each in self._targets if isinstance(each, cst.Name)} | set(imported)

    @cached_property
    def alters(self) -> set[str]:
        """The names whose objects it changes in place."""
        altered = [each for each in self._targets if not isinstance(each, cst.Name)]
        altered += [part.target for part in self.parts if isinstance(part, cst.AugAssign | cst.Del)]
        for call in self.calls():
            if nodes.argument(call, None, "inplace") or CHANGES_ITS_OBJECT.fullmatch(nodes.called(call)):
                altered.append(call)
        return set(map(nodes.root, altered))

    @cached_property
    def uses(self) -> set[str]:
        if isinstance(self.only, cst.Import | cst.ImportFrom) or isinstance(self.node, cst.FunctionDef):
            return set()
        return {part.value for part in self.parts if isinstance(part, cst.Name) and part not in self._targets}

    def beside(self, other: CodeStatement) -> CodeStatement:
        """This statement, or the compound one around it that does not hold `other` too."""
        apart = [each for each in self.ancestors if each not in other.ancestors]
        return apart[-1] if apart else self


class Program:
    """A cell that does not parse has no statements, and so is never edited."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.modules: dict[int, cst.Module] = {}
        self.statements: list[CodeStatement] = []
        for at, cell in enumerate(source.cells):
            if cell.kind == "code" and (module := _parse(cell.code)):
                self.modules[at] = module
                self._read(at, module)

    def _read(self, cell: int, module: cst.Module) -> None:
        positions = cst.MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)

        def read(node: cst.CSTNode, parent: CodeStatement | None) -> None:
            if isinstance(node, cst.BaseStatement):
                lines = range(positions[node].start.line, positions[node].end.line + 1)
                parent = CodeStatement(node, cell, lines, len(self.statements), parent)
                self.statements.append(parent)
            if not isinstance(node, cst.SimpleStatementLine | cst.BaseExpression):
                for child in node.children:
                    read(child, parent)

        read(module, None)

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.source.code))

    def quoted(self, text: str) -> str:
        """A string literal, in the quotes that the code prefers."""
        code = self.source.code
        return (
            json.dumps(text, ensure_ascii=False)
            if text.isprintable() and code.count('"') >= code.count("'")
            else repr(text)
        )

    def quoted_list(self, texts: list[str]) -> str:
        return f"[{', '.join(map(self.quoted, texts))}]"

    def at(self, site: Site | None) -> CodeStatement | None:
        """The innermost statement on that line. A line of another file has none."""
        if site is None or site.file or not site.line:
            return None
        cell = (site.cell or 1) - 1
        line = site.line - (self.source.cells[cell].first_line or 1) + 1
        return next((each for each in reversed(self.statements) if each.cell == cell and line in each.lines), None)

    def inside(self, compound: CodeStatement) -> list[CodeStatement]:
        return [each for each in self.statements if compound in each.ancestors]

    def sources(self, name: str, at: CodeStatement) -> Iterator[CodeStatement]:
        """The statements that gave `name` the value that it has at `at`, the latest first."""
        function = at.function
        for each in reversed(self.statements[: at.index]):
            if each.function is function and (name in each.binds or name in each.alters):
                yield each
                if name in each.binds and (each.parent is None or each.parent in at.ancestors):
                    return
        if function is None:
            return
        definition = cst.ensure_type(function.node, cst.FunctionDef)
        callers = [
            each for each in self.statements if definition.name.value in each.uses and each.function is not function
        ]
        if name in {each.name.value for each in definition.params.params}:
            yield from callers
        else:
            outside = next((each for each in callers if each.function is None), self.statements[-1].beside(function))
            yield from self.sources(name, outside if outside.function is None else function)

    def definition(self, node: cst.CSTNode | None, at: CodeStatement) -> CodeStatement | None:
        """The assignment that a variable has its object from."""
        if not isinstance(node, cst.Name):
            return None
        return next((each for each in self.sources(node.value, at) if node.value in each.binds), None)

    def resolved(self, node: cst.BaseExpression, at: CodeStatement) -> cst.BaseExpression:
        """What was assigned to a variable, also in `a, b = 1, 2`. Any other expression stands for itself."""
        definition = self.definition(node, at)
        target, value = (definition.target, definition.value) if definition else (None, None)
        if isinstance(target, cst.Tuple) and isinstance(value, cst.Tuple):
            pairs = zip(target.elements, value.elements, strict=False)
            return next((its.value for name, its in pairs if nodes.key(name.value) == nodes.key(node)), node)
        return value if isinstance(target, cst.Name) and value else node

    def behind(self, at: CodeStatement, *expressions: cst.CSTNode) -> list[CodeStatement]:
        """All that these expressions, or else the whole statement, are computed by, in the code's order."""
        found: set[CodeStatement] = set()
        pending = [(name, at) for name in (nodes.names(*expressions) if expressions else at.uses)]
        while pending:
            for source in self.sources(*pending.pop()):
                body = self.inside(source) if isinstance(source.node, cst.FunctionDef) else []
                for each in {source, *body} - found:
                    found.add(each)
                    pending += [(name, each) for name in each.uses]
        return sorted(found, key=lambda each: each.index)


def _parse(code: str) -> cst.Module | None:
    for attempt in (code, _MAGIC.sub(rf"\1{MASK}", code)):
        try:
            module = cst.parse_module(attempt)
        except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError):
            continue
        if module.code == attempt:
            return module
    return None
