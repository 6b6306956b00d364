"""A notebook's cell as code that plain Python can run."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Collection

from IPython.core.inputtransformer2 import TransformerManager

_CALL = re.compile(r"^( *|\t*)get_ipython\(\)\.(run_line_magic|run_cell_magic|system)(\(.*\))$", re.MULTILINE)
_WRAPPERS = ("time", "capture", "prun", "grd_critic")
"""Magics that run their code as it would run without them."""
_NO_EFFECT = {
    "matplotlib",
    "config",
    "load_ext",
    "reload_ext",
    "autoreload",
    "timeit",
    "pinfo",
    "pinfo2",
    "who",
    "whos",
}
_NO_EFFECT |= {"pip", "conda", "mamba", "uv", "ls", "pwd", "html", "markdown", "latex", "watermark", "precision"}


class NeedsIPython(Exception):
    """Carries the magic for which there is no plain form."""


def convert(code: str) -> str:
    transformed = TransformerManager().transform_cell(code)
    plain = _CALL.sub(_replacement, transformed)
    if "get_ipython()" in plain and "get_ipython" not in code:
        raise NeedsIPython("a magic or a shell command whose result is assigned")
    return plain.strip("\n")


def _replacement(call: re.Match[str]) -> str:
    indent, kind = call[1], call[2]
    try:
        name, line, body = (*ast.literal_eval(f"[{call[3][1:-1]}]"), "", "")[:3]
    except (ValueError, SyntaxError):
        return call[0]
    if kind == "system":
        name, line = "!", name
    typed = " ".join(f"{name if kind == 'system' else f'%{name} '}{line}".split())
    if name in _WRAPPERS and (body or name == "time"):
        plain = convert(body or line)
    elif name in _NO_EFFECT or name.startswith("grd_") or (name == "!" and re.search(r"\b(pip3?|conda) ", line)):
        plain = f"{'pass  ' if indent else ''}# left out: {typed}"
    elif re.search(r"[{$]", line):  # IPython would fill in variables
        raise NeedsIPython(typed)
    elif name == "!":
        plain = f"subprocess.run({line!r}, shell=True)"
    elif name == "cd" and line:
        plain = f"os.chdir(os.path.expanduser({line.strip(chr(34) + chr(39))!r}))"
    elif name in ("env", "set_env") and (setting := re.fullmatch(r"(\w+) *[= ] *(.*)", line.strip())):
        plain = f"os.environ[{setting[1]!r}] = {setting[2]!r}"
    else:
        raise NeedsIPython(typed)
    return textwrap.indent(plain, indent)


def without_glue(code: str, metrics: Collection[str]) -> str:
    """Outside a notebook scrapbook keeps nothing, so each plain `glue` of a metric becomes a `log_metric`."""
    lines = [line.encode() for line in code.split("\n")]
    calls = [
        node.func
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Call)
        and re.fullmatch(r"(sb\.|scrapbook\.)?glue", ast.unparse(node.func))
        and (len(node.args), node.keywords, node.func.lineno) == (2, [], node.func.end_lineno)
        and getattr(node.args[0], "value", None) in metrics
    ]
    for name in sorted(calls, key=lambda node: -node.col_offset):
        line = lines[name.lineno - 1]
        lines[name.lineno - 1] = line[: name.col_offset] + b"log_metric" + line[name.end_col_offset :]
    return b"\n".join(lines).decode()
