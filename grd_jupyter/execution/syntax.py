"""Parsing the user's code, from any thread."""

from __future__ import annotations

import ast
import threading
import warnings

_parsing = threading.Lock()
"""Python 3.11 raises SystemError if two threads build a syntax tree at once, and warning filters are process-wide."""


def parse(code: str) -> ast.Module:
    with _parsing, warnings.catch_warnings(action="ignore"):  # the run itself gives the code's warnings
        try:
            return ast.parse(code)
        except SystemError:  # a library parsed meanwhile, as `numpy.load` does
            return ast.parse(code)
