"""Links from a card to a file."""

from __future__ import annotations

import sys
from pathlib import Path
from urllib.parse import quote

from grd_jupyter.study.files import relative


def link(path: Path) -> str:
    """Jupyter follows a link from the notebook's folder. The kernel started there, wherever `os.chdir` has led it."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return quote(relative(path, Path(shell.starting_dir) if shell else Path.cwd()))
