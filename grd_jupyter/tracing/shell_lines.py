"""Shell lines such as `!ls` that only show something or install a package. A probe can leave them out."""

from __future__ import annotations

import re
import sys
from typing import Any

_PROGRAMS = "ls|dir|pwd|head|tail|cat|wc|echo|tree|du|df|free|nproc|lscpu|nvidia-smi|which|date"
_HARMLESS = re.compile(
    rf"\s*(({_PROGRAMS})|(.*python\S* -m )?pip3? (install|list|show|freeze)|python3? (-V|--version))(\s|$)"
)


def is_harmless(command: str) -> bool:
    """
    >>> is_harmless("ls data | head"), is_harmless("echo 1 >> count.txt"), is_harmless("ls; rm x")
    (True, False, False)
    """
    return not re.search(r"[>;&`\n]|[$<]\(", command) and all(map(_HARMLESS.match, command.split("|")))


def inside_a_harmless_one() -> bool:
    frame = sys._getframe(1)
    while frame := frame.f_back:  # type: ignore[assignment]
        if frame.f_code.co_name == "system_piped":
            return is_harmless(str(frame.f_locals.get("cmd", "")))
    return False


def leave_out(shell: Any) -> None:
    system = shell.system
    shell.system = lambda command: None if is_harmless(command) else system(command)
