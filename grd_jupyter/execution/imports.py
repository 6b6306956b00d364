"""What code imports, read from its text: the local modules to snapshot, and the libraries to load ahead."""

from __future__ import annotations

import ast
import itertools
import re
import threading
import warnings
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

LOADED_AHEAD = frozenset(
    {"numpy", "pandas", "scipy", "sklearn", "joblib", "scrapbook", "pyarrow"}
    | {"matplotlib", "seaborn", "xgboost", "lightgbm", "imblearn"}
)
"""Libraries that can be imported before a fork, and whose import does not depend on the working directory."""

_STATEMENT_START = re.compile(r"(?:^\s*(?:%%?\w+ +(?:-\S+ +)*)?|[:;] *)(?=(?:from|import)\s)")
"""Where an import may begin: at the start of a line, after a magic such as `%time`, or after `try:` or `x = 1;`."""
_LONGEST_IMPORT_LINES = 200
"""An import that has not ended by then has an unclosed bracket."""
_CHANGES_PROCESS = re.compile(
    r"\benviron\b(?!\.get\()|putenv|dotenv|sys\.path|sklearnex|[%!] *(env|set_env|pip|conda|mamba|uv|run)\b"
)


@dataclass(frozen=True)
class Preload:
    modules: tuple[str, ...]
    exact: bool
    """The code changes its process before some imports, so nothing beyond `modules` may be loaded ahead."""


_PARSING = threading.Lock()
"""Python 3.11's parser raises SystemError if two threads build a tree at once, as probes do."""


def _parse(code: str) -> ast.Module | None:
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):  # the run itself gives the code's warnings
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _module_names(statement: ast.AST) -> list[str]:
    """For `from a import b`, both `a` and `a.b`, since `b` may be a module."""
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    if not isinstance(statement, ast.ImportFrom):
        return []
    package = "." * statement.level + (statement.module or "")
    prefix = f"{package}." if statement.module else package
    return [package, *(prefix + alias.name for alias in statement.names if alias.name != "*")]


def _statement_at(lines: list[str], row: int, column: int) -> ast.stmt | None:
    """The statement that starts there, with the lines that continue it."""
    text = lines[row][column:]
    for following in lines[row + 1 : row + _LONGEST_IMPORT_LINES]:
        if tree := _parse(text):
            return tree.body[0]
        if "(" not in text and not text.rstrip().endswith("\\"):
            break
        text += following
    tree = _parse(text.partition(";")[0])  # what follows a semicolon may be what does not parse
    return tree.body[0] if tree else None


def _imports(code: str) -> Iterator[tuple[int, str]]:
    """Every dotted name that may be a module, with its position in `code`."""
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", code.replace("\ufeff", "\f"))  # Python skips a form feed
    starts = [0, *itertools.accumulate(map(len, lines))]
    if tree := _parse("".join(lines)):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from ((starts[node.lineno - 1] + node.col_offset, name) for name in _module_names(node))
        return
    # A magic or a syntax error in one cell must not hide the imports of the others, so each is parsed alone.
    for row, line in enumerate(lines):
        if line.lstrip().startswith("#"):
            continue
        for start in _STATEMENT_START.finditer(line):
            if statement := _statement_at(lines, row, start.end()):
                yield from ((starts[row] + start.end(), name) for name in _module_names(statement))


def _files(name: str, folder: Path, also: Container[Path] = ()) -> Iterator[Path]:
    """The files in `folder` that importing `name` would run."""
    for part in filter(None, name.split(".")):
        folder /= part
        yield from (
            file for file in (folder / "__init__.py", folder.with_suffix(".py")) if file in also or file.is_file()
        )


def local_modules(code: str, folder: Path, replacements: Mapping[Path, Path] | None = None) -> dict[Path, str]:
    """The modules beside the code that it imports, directly or not, with their text or that of their replacement."""
    replacements = replacements or {}
    found: dict[Path, str] = {}
    waiting = [(code, folder)]
    while waiting:
        text, package = waiting.pop()
        for _, name in _imports(text):
            dots = len(name) - len(name.lstrip("."))
            base = package.joinpath(*[".."] * (dots - 1)).resolve() if dots else folder
            for file in _files(name, base, replacements):
                if file not in found:
                    found[file] = replacements.get(file, file).read_text(encoding="utf-8", errors="replace")
                    waiting.append((found[file], file.parent))
    return found


def preload(code: str, folder: Path) -> Preload:
    """The libraries that can be loaded before `code` starts without its being able to tell."""
    helpers, imported = local_modules(code, folder).values(), list(_imports(code))
    stops = [match.start()] if (match := _CHANGES_PROCESS.search(code)) else []
    if any(_CHANGES_PROCESS.search(helper) for helper in helpers):
        stops += [at for at, name in imported if any(_files(name, folder))]
    if any(any(_files(name, folder)) for name in LOADED_AHEAD) or (folder / "matplotlibrc").exists():
        stops.append(0)
    if stops:
        names = {name for at, name in imported if at < min(stops)}
    else:
        names = {name for _, name in itertools.chain(imported, *map(_imports, helpers))}
    wanted = (name for name in names if name.split(".")[0] in LOADED_AHEAD and "experimental" not in name)
    return Preload(tuple(sorted(wanted)), exact=bool(stops))
