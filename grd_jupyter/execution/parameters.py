"""Parameters: checked against the code, and written as expressions that rebuild exactly what was given."""

from __future__ import annotations

import ast
import datetime
import keyword
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from grd_jupyter.errors import GrdError, choices
from grd_jupyter.execution import syntax
from grd_jupyter.execution.source import Source

ALWAYS = ("random_seed", "data_path", "output_dir")
MAX_ITEMS = 100_000
_USE_A_FILE = "save anything else to a file and pass its path."


def expression(value: Any) -> str:
    """Python source for `value`. papermill's own translator turns tuples, NumPy values and dates into text."""
    kind = type(value)
    is_numpy = kind.__module__ == "numpy" and hasattr(value, "dtype")
    length = len(value) if isinstance(value, list | tuple | set | dict) else 0
    if (value.size if is_numpy else length) > MAX_ITEMS:
        raise GrdError(f"A parameter is recorded in full, so it may hold up to {MAX_ITEMS:,} values; {_USE_A_FILE}")
    if kind is float and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or kind in (bool, int, float, complex, str, bytes, range):
        return repr(value)
    if kind in (list, tuple, set, frozenset):
        items = [expression(item) for item in value]
        if kind is tuple:
            return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
        return f"[{', '.join(items)}]" if kind is list else f"{kind.__name__}([{', '.join(sorted(items))}])"
    if kind is dict:
        return "{" + ", ".join(f"{expression(key)}: {expression(item)}" for key, item in value.items()) + "}"
    if isinstance(value, PurePath):
        return f"__import__('pathlib').{kind.__name__ if kind.__name__.startswith('Pure') else 'Path'}({str(value)!r})"
    if kind in (datetime.date, datetime.datetime, datetime.time):
        return f"__import__('datetime').{kind.__name__}.fromisoformat({value.isoformat()!r})"
    if kind is datetime.timedelta:
        return f"__import__('datetime').timedelta({value.days}, {value.seconds}, {value.microseconds})"
    if is_numpy and value.dtype.kind != "V":
        plain = value.astype({"M": str, "m": "int64"}.get(value.dtype.kind, value.dtype))
        array = f"__import__('numpy').array({expression(plain.tolist())}, dtype={str(value.dtype)!r})"
        array += "" if value.size else f".reshape({value.shape})"
        return array if kind.__name__ == "ndarray" else f"{array}[()]"
    raise GrdError(
        f"A {kind.__name__} cannot be passed as a parameter. Pass numbers, text, paths, dates, NumPy values "
        f"or collections of them; {_USE_A_FILE}"
    )


def plain_value(code: str) -> Any:
    """An expression as a value that YAML and JSON can hold, or else as it is."""
    try:
        value = ast.literal_eval(code)
    except (ValueError, SyntaxError):
        return code
    return value if value is None or isinstance(value, bool | int | float | str) else code


def parameters_cell(source: Source) -> int | None:
    return next((at for at, cell in enumerate(source.cells) if "parameters" in cell.tags), None)


def defaults(source: Source) -> dict[str, str]:
    """The expressions in a notebook's parameters cell, or in a script's call of `parameters`."""
    at, found = parameters_cell(source), {}
    for name, statement in _assignments(_parse(source.cells[at].code)) if at is not None else ():
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            found[name] = ast.unparse(statement.value)
    for node in ast.walk(_parse(source.code)) if source.is_script else ():
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "parameters":
            found |= {each.arg: ast.unparse(each.value) for each in node.keywords if each.arg}
    return found


def check_names(source: Source, given: Mapping[str, object]) -> None:
    """Refuse a parameter that would silently have no effect."""
    for name in given:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise GrdError(f"{name!r} cannot be a parameter's name. Write -p NAME=VALUE, with a Python name.")
        if source.is_script:
            _check_script(source, name)
        else:
            _check_notebook(source, name)


def check_truth_values(source: Source, given: Mapping[str, str]) -> None:
    """`-p scale=false` is text, and all text counts as true."""
    for name, code in given.items():
        word = str(plain_value(code)).capitalize() if isinstance(plain_value(code), str) else ""
        if word in ("True", "False", "Yes", "No") and re.search(
            rf"\b{name} *(: *bool *)?= *(True|False)\b", source.code
        ):
            meant = word in ("True", "Yes")
            raise GrdError(f"-p {name}={code} is text, and {name} is True or False. Write -p {name}={meant}.")


def _check_script(source: Source, name: str) -> None:
    if "parameters" not in source.code:
        raise GrdError(f"The script would never see -p {name}. Read it with `grd_jupyter.parameters()[{name!r}]`.")
    if name not in ALWAYS and not re.search(rf"\b{name}\b", source.code):
        known = re.findall(r"""(?:\[|\.get\()["'](\w+)["']""", source.code)
        raise GrdError(f"The script never mentions {name!r}. {choices(name, dict.fromkeys([*known, *ALWAYS]))}")


def _check_notebook(source: Source, name: str) -> None:
    at = parameters_cell(source)
    trees = {index: _parse(cell.code) for index, cell in enumerate(source.cells) if cell.kind == "code"}
    declared = [] if at is None or at not in trees else [target for target, _ in _assignments(trees[at])]
    for index, tree in trees.items():
        for target, statement in _assignments(tree) if at is None or index > at else ():
            only_annotated = isinstance(statement, ast.AnnAssign) and statement.value is None
            if target == name and not only_annotated and not _reads(statement, name):
                raise GrdError(
                    f"-p {name} would be overwritten: {source.site(index, statement.lineno)} assigns it. "
                    "Move that line into a cell tagged `parameters`."
                )
    used = at is None and any(_reads(tree, name) for tree in trees.values())
    if name not in (*declared, *ALWAYS) and not used:
        raise GrdError(f"The notebook has no parameter {name!r}. {choices(name, dict.fromkeys([*declared, *ALWAYS]))}")


def _parse(code: str) -> ast.AST:
    without_magics = re.sub(r"^(\s*)[%!].*$", r"\1pass", code, flags=re.MULTILINE)
    for attempt in (code, without_magics):
        try:
            return syntax.parse(attempt)
        except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two, for deep nesting
            continue
    return syntax.parse("")  # the run reports the syntax error


def _assignments(node: ast.AST) -> Iterator[tuple[str, ast.stmt]]:
    """The names that a cell sets whenever it runs, each with the statement that does."""
    for statement in ast.iter_child_nodes(node):
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.For):
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                for part in ast.walk(target):
                    if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                        yield part.id, statement
        if isinstance(statement, ast.For | ast.With):
            yield from _assignments(statement)


def _reads(node: ast.AST, name: str) -> bool:
    """Whether `node` uses the name's value; for a loop, whether what it loops over does."""
    parts = ast.walk(node.iter if isinstance(node, ast.For) else node)
    return any(isinstance(part, ast.Name) and part.id == name and isinstance(part.ctx, ast.Load) for part in parts)
