"""The pages that a phase changes, for its WebMCP definitions."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

_VIEWS = (".html", ".jsx", ".tsx", ".vue", ".svelte")
_PAGE_FOLDERS = ("pages", "views", "routes", "app")


def is_front_end(file: str) -> bool:
    path = PurePosixPath(file.lower())
    in_views = path.suffix in (".js", ".ts") and bool({*_PAGE_FOLDERS, "components"} & set(path.parts))
    return in_views or path.suffix in (*_VIEWS, ".css", ".scss")


def pages(files: list[str]) -> dict[str, str]:
    """A tool's name for each address that can be told from a file's path.

    >>> pages(["src/pages/Dashboard.tsx", "src/components/Button.tsx", "app/settings/page.tsx"])
    {'hive_check_dashboard_layout': '/dashboard', 'hive_check_settings_layout': '/settings'}
    """
    found = {}
    for path in (PurePosixPath(file.lower()) for file in files):
        parts = path.with_suffix("").parts if path.suffix in _VIEWS else ()
        starts = [at + 1 for at, part in enumerate(parts[:-1]) if part in _PAGE_FOLDERS]
        if not (starts or path.suffix == ".html") or {"components", "layout", "+layout"} & set(parts):
            continue
        route = [part for part in parts[starts[-1] if starts else -1 :] if part not in ("index", "page", "+page")]
        name = "_".join(re.findall(r"[a-z0-9]+", " ".join(route))) or "home"
        found[f"hive_check_{name}_layout"] = "/" + "/".join(route)
    return found
