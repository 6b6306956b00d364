"""Shell lines that need not stop a probe: those that it can leave out, and those that it can repeat in its mirror."""

from __future__ import annotations

import re
import sys
from typing import Any

_SHOWS = "ls|dir|pwd|head|tail|cat|wc|echo|tree|du|df|free|nproc|lscpu|nvidia-smi|which|date|uname|true"
_SHOWS += "|git (version|status|log|show|describe|rev-parse|cat-file|diff|branch --show-current)"
_ONLY_SHOWS = re.compile(
    rf"\s*(({_SHOWS})|(.*(python|executable)\S* -m )?pip3? (install|list|show|freeze)|python3? (-V|--version))(\s|$)"
)
_HANDLES_FILES = "mkdir|rmdir|cp|mv|rm|touch|chmod|cd|unzip|zip|tar|gzip|gunzip|sort|uniq|cut|grep|sed|tr"
_HANDLES_FILES += "|dot"  # Graphviz, which draws decision trees
_STAYS_IN_THE_MIRROR = re.compile(rf"\s*({_SHOWS}|{_HANDLES_FILES}|pip3? (list|show|freeze))(\s|$)")


def only_shows(command: str) -> bool:
    """Whether it only shows something, or installs a package.

    >>> only_shows("ls data | head"), only_shows("echo 1 >> count.txt"), only_shows("ls; rm x")
    (True, False, False)
    >>> only_shows("{sys.executable} -m pip install xgboost")
    True
    """
    return not re.search(r"[>;&`\n]|[$<]\(", command) and all(map(_ONLY_SHOWS.match, command.split("|")))


def only_handles_files(command: str) -> bool:
    """
    >>> only_handles_files("mkdir -p out && cp a.csv out"), only_handles_files("ls; curl example.org")
    (True, False)
    >>> only_handles_files("dot -Kdot -Tsvg")
    True
    """
    return not re.search(r"`|[$<]\(", command) and all(map(_STAYS_IN_THE_MIRROR.match, re.split(r"[|;&\n]+", command)))


def current() -> str | None:
    """The `!` line that this thread is running."""
    frame = sys._getframe(1)
    while frame := frame.f_back:  # type: ignore[assignment]
        if frame.f_code.co_name == "system_piped":
            return str(frame.f_locals.get("cmd", ""))
    return None


def current_only_shows() -> bool:
    command = current()
    return command is not None and only_shows(command)


def leave_out(shell: Any) -> None:
    system = shell.system
    shell.system = lambda command: None if only_shows(command) else system(command)
