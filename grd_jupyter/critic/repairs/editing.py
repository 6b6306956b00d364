"""Changes to a program, which leave every other character as it was."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import libcst as cst

from grd_jupyter.critic.repairs import nodes
from grd_jupyter.critic.repairs.program import MASK, CodeStatement, Program
from grd_jupyter.execution.source import Source


class Edit:
    """`description` says to the user what it does."""

    def __init__(self, program: Program, description: str) -> None:
        self.program, self.description = program, description
        self._replacements: dict[cst.CSTNode, cst.CSTNode] = {}
        self._before: dict[cst.CSTNode, list[str]] = {}
        self._after: dict[cst.CSTNode, list[str]] = {}
        self._removed: set[cst.CSTNode] = set()
        self._imports: dict[str, CodeStatement] = {}
        """Each new import, with the first statement that needs it."""

    def replace(self, node: cst.CSTNode, new: str | cst.CSTNode) -> None:
        self._replacements[node] = cst.parse_expression(new) if isinstance(new, str) else new

    def substitute(self, node: cst.CSTNode, mapping: Mapping[str, str]) -> None:
        """Wherever an expression in `node` reads like a key of `mapping`."""
        for part, new in nodes.matches(node, mapping):
            self.replace(part, new)

    def before(self, statement: CodeStatement, *lines: str) -> None:
        self._before.setdefault(statement.node, []).extend(lines)

    def after(self, statement: CodeStatement, *lines: str) -> None:
        self._after.setdefault(statement.node, []).extend(lines)

    def remove(self, statement: CodeStatement) -> None:
        """Its comments stay."""
        self._removed.add(statement.node)

    def rewrite(self, statement: CodeStatement, *lines: str) -> None:
        self.remove(statement)
        self._after[statement.node] = [*lines, *self._after.get(statement.node, [])]

    def fresh(self, name: str) -> str:
        """A name that the code does not have yet."""
        numbered = (f"{name}_{number}" for number in itertools.count(2))
        return next(each for each in itertools.chain([name], numbered) if each not in self.program.words)

    def imported(self, path: str, at: CodeStatement) -> str:
        """The name under which `numpy` or `sklearn.base.clone` can be used at `at`. It is imported if need be."""
        module, _, name = path.rpartition(".")
        for statement in reversed(self.program.statements[: at.index]):
            if statement.parent is None and (known := _name_of(statement, module, name)):
                rebound = any(known in each.binds for each in self.program.statements[statement.index + 1 : at.index])
                if not rebound:
                    return known
        usual = {"numpy": "np", "pandas": "pd"}.get(name, name)
        is_taken = any(usual in each.binds and not _name_of(each, module, name) for each in self.program.statements)
        alias = self.fresh(f"{path.partition('.')[0]}_{usual}") if is_taken else usual
        line = f"from {module} import {name}" if module else f"import {name}"
        line += f" as {alias}" if alias != name else ""
        self._imports[line] = min(at, self._imports.get(line, at), key=lambda each: each.index)
        return alias

    def source(self) -> Source:
        before = {node: list(lines) for node, lines in self._before.items()}
        after = {node: list(lines) for node, lines in self._after.items()}
        for line, user in sorted(self._imports.items(), reverse=True):
            top = user.ancestors[-1] if user.parent else user
            earlier = [
                each for each in self.program.statements[: top.index] if each.cell == top.cell and not each.parent
            ]
            imports = [each for each in earlier if isinstance(each.only, cst.Import | cst.ImportFrom)]
            if imports:
                after.setdefault(imports[-1].node, []).insert(0, line)
            else:  # only in a cell that changes anyway
                before.setdefault(top.node, []).insert(0, line)
        cells, added = list(self.program.source.cells), 0
        for at, cell in enumerate(cells):
            code = cell.code
            if module := self.program.modules.get(at):
                code = module.visit(_Editor(self._replacements, before, after, self._removed)).code.replace(MASK, "")
            cells[at] = replace(cell, code=code, first_line=cell.first_line and cell.first_line + added)
            added += code.count("\n") - cell.code.count("\n")
        return replace(self.program.source, cells=tuple(cells))


def _name_of(statement: CodeStatement, module: str, name: str) -> str | None:
    """What the statement calls `name` of `module`, or the module `name`, if it imports that."""
    node = statement.only
    if isinstance(node, cst.ImportFrom):
        aliases = () if isinstance(node.names, cst.ImportStar) else node.names
        is_from_there = node.module is not None and nodes.code(node.module) == module
    elif isinstance(node, cst.Import):
        aliases, is_from_there = node.names, not module
    else:
        return None
    own = (each.evaluated_alias or name for each in aliases if is_from_there and each.evaluated_name == name)
    return next(own, None)


def variable_for(class_name: str) -> str:
    """`standard_scaler`, for `StandardScaler`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", class_name).lower() or "step"


class _Editor(nodes.Replacer):
    def __init__(
        self,
        replacements: Mapping[cst.CSTNode, cst.CSTNode],
        before: Mapping[cst.CSTNode, list[str]],
        after: Mapping[cst.CSTNode, list[str]],
        removed: set[cst.CSTNode],
    ) -> None:
        super().__init__(replacements)
        self._before, self._after, self._removed = before, after, removed

    def on_leave(self, original_node: cst.CSTNode, updated_node: Any) -> Any:
        node: Any = super().on_leave(original_node, updated_node)
        if not (original_node in self._before or original_node in self._after or original_node in self._removed):
            return node
        before, after = (
            [cst.parse_statement(line) for line in lines.get(original_node, ())]
            for lines in (self._before, self._after)
        )
        own = [node.with_changes(leading_lines=())]
        if original_node in self._removed:
            comment = node.trailing_whitespace.comment
            own = [cst.EmptyLine(comment=comment)] if comment else []
        return cst.FlattenSentinel([*node.leading_lines, *before, *own, *after])
