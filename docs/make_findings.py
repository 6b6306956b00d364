"""Write docs/findings/CODE.md from each check's docstring: `python docs/make_findings.py`."""

import importlib
from pathlib import Path

from grd_jupyter.critic.rules import rules

FOLDER = Path(__file__).parent / "findings"


def page(code: str) -> str:
    text = importlib.import_module(f"grd_jupyter.critic.checks.{code}").__doc__
    return f"# `{code}`\n\n{text}\nThe examples start from [this set-up](README.md#the-examples).\n"


if __name__ == "__main__":
    for code in rules():
        (FOLDER / f"{code}.md").write_text(page(code), encoding="utf-8")
