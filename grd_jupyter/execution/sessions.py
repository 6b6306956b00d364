"""Starting a process apart from the terminal, so that a Ctrl-C there does not reach it."""

from __future__ import annotations

import subprocess
import sys
from typing import Any

APART: dict[str, Any]
"""Options for `subprocess.Popen`."""
if sys.platform == "win32":
    APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    APART = {"start_new_session": True}
