"""The Jinja environment. HTML templates escape by default; Markdown ones pass users' text through ``md``."""

from __future__ import annotations

import functools
import json
import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

_NEXT_UNIT_AT = 90
"""Below this many seconds or minutes, rounding to the next unit would lose too much."""


def markdown_text(text: object) -> str:
    """Text that stays text inside a Markdown paragraph or table cell.

    >>> print(markdown_text("<b>a|b</b> roc_auc"))
    &lt;b&gt;a\\|b&lt;/b&gt; roc_auc
    """
    flat = " ".join(str(text).split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    escaped = re.sub(r"([\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])|^[#+-])", r"\\\1", flat)
    # JupyterLab typesets what lies between two dollar signs even if they are escaped, but never across elements.
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped).replace("\\$", "<span>\\$</span>")


def fenced(code: str, language: str = "python") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def python_literal(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    if isinstance(value, list):
        return f"[{', '.join(map(python_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{python_literal(key)}: {python_literal(item)}" for key, item in value.items()) + "}"
    return repr(value)


def number(value: float | None) -> str:
    if value is None:
        return "–"
    if isinstance(value, int):
        return f"{value:,}"
    if 0.01 <= abs(value) < 10:
        return f"{value:.3f}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    if seconds < _NEXT_UNIT_AT:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds / 60 < _NEXT_UNIT_AT else f"{seconds / 3600:.1f} h"


def size(count: int | None) -> str:
    if count is None:
        return "unknown"
    if count >= 1e9:
        return f"{count / 1e9:.1f} GB"
    if count >= 1e6:
        return f"{count / 1e6:.0f} MB"
    return f"{count / 1e3:.0f} kB"


def as_magics(text: str) -> str:
    """Messages name commands as the shell spells them; in a notebook they are magics."""
    return re.sub(r"`grd (?=[a-z])", "`%grd_", text)


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(as_magics(text)))))


def _markdown_with_code(text: str) -> str:
    return re.sub(r"\\`([\w %\"'.=/-]+)\\`", r"`\1`", markdown_text(text))


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(
        md=markdown_text,
        md_prose=_markdown_with_code,
        prose=_with_code,
        fenced=fenced,
        py=python_literal,
        number=number,
        duration=duration,
        size=size,
    )
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
