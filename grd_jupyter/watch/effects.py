"""What a statement's text says that it does to the kernel's variables."""

from __future__ import annotations

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from grd_jupyter.execution import statements, syntax

_ADDS = ("append", "extend", "add", "update")
_CHANGES_A_NETWORK = ("train", "eval", "to", "cuda")
_SETTING = re.compile(r"\w*seed\w*|set_config|set_option|enable_\w+")
_MAGICS_THAT_RUN_PYTHON = ("time", "prun", "capture")


@dataclass
class Effects:
    reads: set[str] = field(default_factory=set)
    """The names whose earlier values it needs."""
    binds: set[str] = field(default_factory=set)
    """Those that it gives a new value whenever it runs."""
    alters: set[str] = field(default_factory=set)
    adds_to: set[str] = field(default_factory=set)
    """Those that it alters without reading them, as `results.append(score)` does."""
    called_on: set[str] = field(default_factory=set)
    """Those of which it calls a method."""
    handed: dict[str, set[str]] = field(default_factory=dict)
    """For each name that it calls, the names among the arguments."""
    definitions: dict[str, Effects] = field(default_factory=dict)
    """What each function or class that it defines does when it is used."""
    alters_arguments: bool = False
    texts: set[str] = field(default_factory=set)
    reads_files: bool = False
    writes_files: bool = False
    compares: bool = False
    """It has an `==` or a subtraction, as a score by hand does."""
    is_compound: bool = False
    """It may fail after it has done a part of its work, as a loop may."""
    setting: str = ""
    """The call, if it sets something for the whole process, such as `np.random.seed`."""


def of(node: ast.stmt) -> Effects:
    reader = _EffectReader()
    reader.visit(node)
    reader.effects.is_compound = hasattr(node, "body") or _is_cell_magic(node)
    named = []
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        named = [ast.unparse(node.value.func)]
    elif isinstance(node, ast.ImportFrom):
        named = [alias.name for alias in node.names]
    reader.effects.setting = next((name for name in named if _SETTING.fullmatch(name.rpartition(".")[2])), "")
    return reader.effects


def _is_cell_magic(node: ast.stmt) -> bool:
    call = getattr(node, "value", None)
    return isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "run_cell_magic"


class _EffectReader(ast.NodeVisitor):
    """Visits the parts in the order in which they run, so that a loop does not need the names that it binds itself."""

    def __init__(self, defined: Iterable[str] = ()) -> None:
        self.effects = Effects()
        self._defined, self._is_certain = set(defined), True

    @contextlib.contextmanager
    def _branch(self, *, has_own_names: bool = False) -> Iterator[None]:
        before, self._is_certain = (set(self._defined), self._is_certain), False
        altered = set(self.effects.alters)
        yield
        if has_own_names:
            self.effects.alters -= self._defined - before[0] - altered
        self._defined, self._is_certain = before

    def _visit_all(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def _bind(self, name: str) -> None:
        self._defined.add(name)
        (self.effects.binds if self._is_certain else self.effects.alters).add(name)

    def _read(self, names: set[str]) -> None:
        self.effects.reads |= names - self._defined

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._read({node.id})
        elif isinstance(node.ctx, ast.Store):
            self._bind(node.id)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(node.value, str):
            self.effects.texts.add(node.value)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        if not isinstance(node.ctx, ast.Load):
            if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name):
                self.effects.adds_to.add(node.value.id)
                return self.visit(node.slice)  # type: ignore[no-any-return]
            self.effects.alters |= statements.owner(node)
        self.generic_visit(node)

    visit_Subscript = visit_Attribute

    def visit_Assign(self, node: ast.Assign) -> None:
        self._visit_all([node.value, *node.targets])

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> None:
        if node.value:
            self._visit_all([node.value, node.target])

    visit_NamedExpr = visit_AnnAssign

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self._read(statements.owner(node.target))
        self.effects.alters |= statements.owner(node.target)
        self.visit(node.value)
        if not isinstance(node.target, ast.Name):
            self.visit(node.target)

    def visit_Compare(self, node: ast.Compare | ast.BinOp) -> None:
        operator = node.ops[0] if isinstance(node, ast.Compare) else node.op
        self.effects.compares |= isinstance(operator, ast.Eq | ast.NotEq | ast.Sub)
        self.generic_visit(node)

    visit_BinOp = visit_Compare

    def visit_For(self, node: ast.For) -> None:
        self._visit_all([node.iter, node.target, *node.body, *node.orelse])
        if statements.names_in(node.target) & (self.effects.alters | self.effects.adds_to):
            self.effects.alters |= statements.names_in(node.iter)  # `for part in (train, test): part["age"] = ...`

    def visit_If(self, node: ast.If | ast.While) -> None:
        self.visit(node.test)
        for branch in (node.body, node.orelse):
            with self._branch():
                self._visit_all(branch)

    visit_While = visit_If

    def visit_Try(self, node: ast.Try) -> None:
        for branch in ([*node.body, *node.orelse], node.handlers):
            with self._branch():
                self._visit_all(branch)
        self._visit_all(node.finalbody)

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        with self._branch(has_own_names=True):
            for loop in node.generators:
                self._visit_all([loop.iter, loop.target, *loop.ifs])
            self._visit_all([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self._visit_all([*node.args.defaults, *node.args.kw_defaults])
        with self._branch(has_own_names=True):
            self._defined |= _parameters(node.args)
            self.visit(node.body)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if alias.asname or "." not in alias.name:
                self._bind(alias.asname or alias.name)
            else:  # `import a.b` leaves `a.c` as it is
                self.effects.alters.add(alias.name.partition(".")[0])

    visit_ImportFrom = visit_Import

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._visit_all([*node.decorator_list, *node.args.defaults, *node.args.kw_defaults, node.returns])
        self._visit_all(each.annotation for each in ast.walk(node.args) if isinstance(each, ast.arg))
        self._define(node, _parameters(node.args))

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all([*node.decorator_list, *node.bases, *node.keywords])
        self._define(node, set())

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, parameters: set[str]) -> None:
        inner = _EffectReader(parameters)
        inner._visit_all(node.body)
        body = inner.effects
        for nested in body.definitions.values():
            body.reads |= nested.reads
            body.alters_arguments |= nested.alters_arguments
        body.alters_arguments |= bool((body.alters | body.adds_to) & (parameters - body.binds))
        body.handed = {name: given for name, given in body.handed.items() if given & parameters}
        stored = {
            each.id for each in ast.walk(node) if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load)
        }
        shared = {name for each in ast.walk(node) if isinstance(each, ast.Global) for name in each.names}
        own = (parameters | stored) - shared
        for names in (body.reads, body.alters, body.adds_to, body.called_on):
            names -= own
        body.alters |= shared
        self.effects.definitions[node.name] = body
        self._bind(node.name)

    def visit_Call(self, node: ast.Call) -> None:
        effects, owner = self.effects, statements.owner(node.func)
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        given = [*node.args, *(word.value for word in node.keywords)]
        arguments = {each for argument in given for each in statements.owner(argument)}
        effects.reads_files |= bool(statements.READS_FILES.fullmatch(name))
        effects.writes_files |= statements.writes_files(name, node)
        for called in owner:
            effects.handed.setdefault(called, set()).update(arguments)
        if statements.CHANGES_ITS_ARGUMENT.fullmatch(name) or name == "next":
            effects.alters |= arguments
        if isinstance(node.func, ast.Attribute):
            if name in _ADDS and isinstance(node.func.value, ast.Name):
                effects.adds_to |= owner
                return self._visit_all(given)
            effects.called_on |= owner
            in_place = any(word.arg == "inplace" for word in node.keywords)
            if in_place or statements.CHANGES_ITS_OBJECT.fullmatch(name) or name in _CHANGES_A_NETWORK:
                effects.alters |= owner
        self.generic_visit(node)
        if name in ("run_line_magic", "run_cell_magic"):
            self._visit_magic([each.value for each in node.args if isinstance(each, ast.Constant)])

    def _visit_magic(self, words: list[object]) -> None:
        """IPython has made `%time model.fit(X, y)` a call with the code as its last argument."""
        if words and words[0] in _MAGICS_THAT_RUN_PYTHON:
            with contextlib.suppress(SyntaxError):
                self.visit(syntax.parse(statements.without_magics(str(words[-1]))))


def _parameters(arguments: ast.arguments) -> set[str]:
    return {each.arg for each in ast.walk(arguments) if isinstance(each, ast.arg)}
