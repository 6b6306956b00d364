"""`python -m grd_jupyter.claude.live_check`: one small request to each configured model, with your key."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import GrdError
from grd_jupyter.study import exchanges
from grd_jupyter.study.settings import Difficulty
from grd_jupyter.study.store import Store, find_root


class Sum(BaseModel):
    total: int


def main() -> int:
    store, failures = Store(find_root(Path.cwd())), 0
    claude = Claude(store.settings().claude.model_copy(update={"roles": {}}))
    for difficulty in get_args(Difficulty):
        try:
            keep = store.planning / exchanges.FOLDER
            answer = claude.ask("task", Sum, {"numbers": [19, 23]}, keep=keep, prompt="check", difficulty=difficulty)
            problem = "" if answer.total == 42 else f"It answered {answer.total}, not 42."
        except GrdError as error:
            problem = str(error)
        failures += bool(problem)
        print(f"{claude.settings.model('task', difficulty)}: {problem or 'works'}")
    print(f"{claude.tokens:,} tokens used")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
