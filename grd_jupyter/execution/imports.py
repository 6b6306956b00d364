"""What code imports, read from its text: the local modules to snapshot, and the libraries to load ahead."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

LOADED_AHEAD = frozenset(
    {"numpy", "pandas", "scipy", "sklearn", "joblib", "scrapbook", "pyarrow"}
    | {"matplotlib", "seaborn", "xgboost", "lightgbm", "imblearn"}
)
"""Libraries that can be imported before a fork, and whose import does not depend on the working directory."""

_IMPORT = re.compile(r"\bfrom +([\w.]+) +import +(\([^)]*\)|[\w, *]+)|\bimport +([\w., ]+)")
_CHANGES_PROCESS = re.compile(
    r"\benviron\b(?!\.get\()|putenv|dotenv|sys\.path|sklearnex|[%!] *(env|set_env|pip|conda|mamba|uv|run)\b"
)


@dataclass(frozen=True)
class Preload:
    modules: tuple[str, ...]
    exact: bool
    """The code changes its process before some imports, so nothing beyond `modules` may be loaded ahead."""


def _imports(code: str) -> Iterator[tuple[int, str]]:
    """Every dotted name that may be a module, with its position."""
    for match in _IMPORT.finditer(code):
        names = [part.split()[0] for part in (match[2] or match[3]).strip("()").split(",") if part.strip()]
        if match[1]:
            names = [
                match[1],
                *(f"{match[1].removesuffix('.') if match[1].strip('.') else match[1][1:]}.{n}" for n in names),
            ]
        for name in names:
            yield match.start(), name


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
            for file in _files(
                name, package.joinpath(*[".."] * (dots - 1)).resolve() if dots else folder, replacements
            ):
                if file not in found:
                    found[file] = replacements.get(file, file).read_text(encoding="utf-8", errors="replace")
                    waiting.append((found[file], file.parent))
    return found


def preload(code: str, folder: Path) -> Preload:
    """The libraries that can be loaded before `code` starts without its being able to tell."""
    helpers = "\n".join(local_modules(code, folder).values())
    stops = [match.start()] if (match := _CHANGES_PROCESS.search(code)) else []
    if _CHANGES_PROCESS.search(helpers):
        stops += [at for at, name in _imports(code) if any(_files(name, folder))]
    if any(any(_files(name, folder)) for name in LOADED_AHEAD) or (folder / "matplotlibrc").exists():
        stops.append(0)
    names = {name for _, name in _imports(code[: min(stops)] if stops else f"{code}\n{helpers}")}
    wanted = (name for name in names if name.split(".")[0] in LOADED_AHEAD and "experimental" not in name)
    return Preload(tuple(sorted(wanted)), exact=bool(stops))
