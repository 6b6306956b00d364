"""Which names each top-level statement uses and changes, and so what a statement that failed may have cost."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grd_jupyter.execution import syntax
from grd_jupyter.execution.imports import local_modules
from grd_jupyter.execution.passing_over import top_level
from grd_jupyter.execution.source import Source
from grd_jupyter.study.records import Cost

_FILES = "<files>"
"""Stands for every file, as if they were one variable."""
_STAR_IMPORT = "*"
_EVALUATES = re.compile(
    r"fit|partial_fit|fit_generator|train|backward|evaluate|score|\w+_score|\w+_error|log_loss|cross_val\w+"
    r"|classification_report|confusion_matrix|log_metric|glue"
)
CHANGES_ITS_OBJECT = re.compile(
    r"append|extend|insert|pop|remove|update|add|clear|sort|reverse|fill|resize|setdefault|compile|step"
    r"|set_params|set_output|load_\w+|\w*fit\w*|\w+_"
)
CHANGES_ITS_ARGUMENT = re.compile(r"shuffle|put|place|copyto|fill_diagonal|setattr")
_WRITES_FILES = re.compile(r"to_(csv|parquet|feather|excel|json|pickle|sql|hdf)|write\w*|dump|save|savez|savetxt|open")
READS_FILES = re.compile(r"read\w*|scan_\w+|load|loadtxt|genfromtxt|load_model|open")
_MODE = re.compile(r"[rwaxbt+]{1,3}")
_RUNS_PYTHON = re.compile(r"%%(time|timeit|capture|prun|grd_critic)\b")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass
class Statement:
    cell: int
    lines: range
    uses: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)
    """Every name that it may bind, or whose object it may alter."""
    replaces: set[str] = field(default_factory=set)
    """The names that it binds whenever it runs."""
    evaluates: bool = False
    """It trains or scores a model."""
    is_import: bool = False

    def is_at(self, cell: int, line: int | None) -> bool:
        return cell == self.cell and (line is None or line in self.lines)


def costs(source: Source, failed: Sequence[tuple[int, int | None]]) -> list[Cost]:
    """For each failure, given as a cell's index and a line, or None for the whole cell."""
    if not failed:
        return []
    statements = read(source)
    broken = {at for at, each in enumerate(statements) if any(each.is_at(*place) for place in failed)}
    found: list[Cost] = []
    for place in failed:
        own = [at for at, each in enumerate(statements) if each.is_at(*place)]
        reached = set(_reached_from(statements, own, broken))
        # Code that needs a name which could not be imported fails too, and so gives no wrong score.
        is_import = all(statements[at].is_import for at in own)
        if not own or (not is_import and any(statements[at].evaluates for at in reached - broken)):
            found.append("changed_score")
        elif any(statements[at].evaluates for at in reached & broken):
            found.append("lost_score")
        else:
            found.append("nothing")
    return found


def _reached_from(statements: list[Statement], start: list[int], broken: set[int]) -> Iterator[int]:
    """Those statements, and each later one that uses what they should have made."""
    doubtful: set[str] = set()
    for at, statement in enumerate(statements):
        may_miss_a_name = _STAR_IMPORT in doubtful and at in broken
        if at in start or statement.uses & doubtful or may_miss_a_name:
            doubtful |= statement.changes
            yield at
        elif at not in broken:
            doubtful -= statement.replaces


def read(source: Source) -> list[Statement]:
    reader = _Reader({name for file in _local_files(source) for name in (file.stem, file.parent.name)})
    statements = []
    for at, cell in enumerate(source.cells):
        if cell.kind != "code":
            continue
        if tree := parse_cell(cell.code):
            statements += [reader.statement(at, node) for node in top_level(tree)]
        else:
            statements.append(_unreadable(at, cell.code))
    return statements


def _local_files(source: Source) -> list[Path]:
    return [file for folder in source.folders for file in local_modules(source.code, folder)]


def parse_cell(code: str) -> ast.Module | None:
    if code.lstrip().startswith("%%") and not _RUNS_PYTHON.match(code.lstrip()):
        return ast.parse("\n" * code[: code.index("%%")].count("\n") + "write()")  # such as %%bash
    for attempt in (code, without_magics(code)):
        try:
            return syntax.parse(attempt)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
    return None


def without_magics(code: str) -> str:
    plain = re.sub(r"(?m)^([ \t]*)%time +", r"\1", code)
    plain = re.sub(r"(?m)^([ \t]*)%run\b.*", r"\1write()", plain)
    return re.sub(r"(?m)^([ \t]*)([%!]|pip3? install ).*", r"\1pass", plain)


def _unreadable(cell: int, code: str) -> Statement:
    """Code that does not parse may use any of its words, and change them all unless it is only prose."""
    words = set(re.findall(r"[^\W\d]\w*", code))
    called = re.findall(r"(\w+)\(", code)
    changes = words | {_FILES} if called or "=" in code else set()
    evaluates = any(map(_EVALUATES.fullmatch, called))
    return Statement(cell, range(1, code.count("\n") + 2), words, changes, evaluates=evaluates)


def names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def owner(node: ast.AST) -> set[str]:
    """`table`, for `table.loc[rows].age`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def writes_files(name: str, call: ast.Call) -> bool:
    return bool(_WRITES_FILES.fullmatch(name)) and not _opens_to_read(name, call)


def _opens_to_read(name: str, call: ast.Call) -> bool:
    """As `Image.open(path)` and `open(path, "rb")` do. A mode may also come first, as in `path.open("w")`."""
    if name != "open":
        return False
    modes = [*call.args[1:2], *(word.value for word in call.keywords if word.arg in ("mode", None))]
    modes += [first for first in call.args[:1] if isinstance(first, ast.Constant) and _MODE.fullmatch(str(first.value))]
    return all(isinstance(mode, ast.Constant) and not set(str(mode.value)) & set("wax+") for mode in modes)


class _Reader:
    """Reads statements in their order. What a function does counts where the function is used."""

    def __init__(self, local_modules: Collection[str]) -> None:
        self._local_modules = local_modules
        self._definitions: dict[str, ast.AST] = {}
        self._from_local_modules: set[str] = set()
        self._aliases: dict[str, set[str]] = {}

    def statement(self, cell: int, node: ast.stmt) -> Statement:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        statement = Statement(cell, range(first, (node.end_lineno or first) + 1))
        for part in ast.walk(node):
            if isinstance(part, _DEFINITIONS):
                self._definitions[part.name] = part
        if isinstance(node, _DEFINITIONS):
            statement.changes = statement.replaces = {node.name}
            return statement
        self._take_in(statement, node, set())
        statement.is_import = isinstance(node, ast.Import | ast.ImportFrom)
        if isinstance(node, ast.Assign):
            for target in node.targets:
                parts = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
                statement.replaces |= {part.id for part in parts if isinstance(part, ast.Name)}
        if isinstance(node, ast.For):  # the loop gives its variable a value before it uses it
            statement.uses -= names_in(node.target) - names_in(node.iter)
        for name in statement.changes - statement.replaces:
            statement.changes |= self._aliases.get(name, set())
        self._note_aliases(node)
        return statement

    def _note_aliases(self, node: ast.stmt) -> None:
        """After `data = table` or `both = [train, test]`, a change through one name is a change of the others."""
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name | ast.List | ast.Tuple):
            for target in node.targets:
                for name in owner(target):
                    self._aliases[name] = names_in(node.value)
                    for other in names_in(node.value):
                        self._aliases.setdefault(other, set()).add(name)

    def _take_in(self, statement: Statement, node: ast.AST, entered: set[str]) -> None:
        bound: set[str] = set()
        altered: set[str] = set()
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                (statement.uses if isinstance(part.ctx, ast.Load) else bound).add(part.id)
            elif isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load):
                altered |= owner(part)
            elif isinstance(part, ast.AugAssign):
                statement.uses |= owner(part.target)
                altered |= owner(part.target)
            elif isinstance(part, ast.Global):
                altered.update(part.names)
            elif isinstance(part, ast.Import | ast.ImportFrom):
                bound |= self._imported(part)
            elif isinstance(part, ast.Call):
                altered |= self._call(statement, part)
        for loop in ast.walk(node):  # `for part in (train, test): part["age"] = ...`
            if isinstance(loop, ast.For) and names_in(loop.target) & altered:
                altered |= names_in(loop.iter)
        statement.changes |= altered if entered else altered | bound  # a function's own names end with it
        for name in (names_in(node) & self._definitions.keys()) - entered:
            entered.add(name)
            self._take_in(statement, self._definitions[name], entered)

    def _imported(self, node: ast.Import | ast.ImportFrom) -> set[str]:
        names = set()
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            module = getattr(node, "module", None) or alias.name
            if module.partition(".")[0] in self._local_modules:
                self._from_local_modules.add(name)
            names.add(name)
        return names

    def _call(self, statement: Statement, call: ast.Call) -> set[str]:
        """Returns the names whose objects the call may alter."""
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        arguments = {each for given in (*call.args, *(word.value for word in call.keywords)) for each in owner(given)}
        is_unread = bool(owner(call.func) & self._from_local_modules)  # its code is not here, so it may do anything
        altered = set()
        if is_unread or (_EVALUATES.fullmatch(name) and not name.startswith("plot_")):
            statement.evaluates = True
        if is_unread or READS_FILES.fullmatch(name):
            statement.uses.add(_FILES)
        if is_unread or writes_files(name, call):
            altered.add(_FILES)
        if is_unread or CHANGES_ITS_ARGUMENT.fullmatch(name) or self._alters_something(name):
            altered |= arguments
        in_place = any(word.arg == "inplace" for word in call.keywords)
        if isinstance(call.func, ast.Attribute) and (
            in_place or CHANGES_ITS_OBJECT.fullmatch(name) or self._alters_something(name)
        ):
            altered |= owner(call.func)
        return altered

    def _alters_something(self, function: str) -> bool:
        """Whether a function of the code's own may alter an object that it is given."""
        if function not in self._definitions:
            return False
        for part in ast.walk(self._definitions[function]):
            if isinstance(part, ast.Attribute | ast.Subscript) and not isinstance(part.ctx, ast.Load):
                return True
            if isinstance(part, ast.keyword) and part.arg == "inplace":
                return True
            if isinstance(part, ast.Call):
                name = getattr(part.func, "attr", None) or getattr(part.func, "id", "")
                if CHANGES_ITS_OBJECT.fullmatch(name) or (name in self._definitions and name != function):
                    return True
        return False
