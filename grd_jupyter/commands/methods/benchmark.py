"""The benchmark corpus."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from grd_jupyter.commands.methods.base import Base, PathLike, verb
from grd_jupyter.errors import GrdError, choices

if TYPE_CHECKING:
    from grd_jupyter.commands.benchmarking import EntriesResult, ScoresResult

_OWN_OPTIONS = {
    "add": ("title", "source", "notebook", "script", "loss"),
    "list": ("recent",),
    "run": ("recent", "rubric", "semantic", "timeout", "claude", "dry-run"),
    "report": ("recent", "rubric"),
}


def _check_options(action: str, options: dict[str, Any]) -> None:
    if action not in _OWN_OPTIONS:
        raise GrdError(f"benchmark has no action {action!r}. {choices(str(action), _OWN_OPTIONS)}")
    for name, value in options.items():
        if value is not None and value is not False and name not in _OWN_OPTIONS[action]:
            takers = " and ".join(other for other, own in _OWN_OPTIONS.items() if name in own)
            raise GrdError(f"--{name} is for benchmark {takers}, not {action}. Leave it out.")
        if name in ("recent", "timeout") and value is not None and not value > 0:
            raise GrdError(f"--{name} is {value!r}. Give a number above 0.")


class Benchmark(Base):
    @verb
    def benchmark(
        self,
        action: str,
        entry: str | None = None,
        *,
        title: str | None = None,
        source: str | None = None,
        notebook: PathLike | None = None,
        script: PathLike | None = None,
        loss: str | None = None,
        category: str | None = None,
        tags: Sequence[str] = (),
        recent: int | None = None,
        rubric: PathLike | None = None,
        semantic: PathLike | None = None,
        timeout: float | None = None,
        claude: bool | None = None,
        dry_run: bool = False,
    ) -> EntriesResult | ScoresResult:
        """`add` an entry to the benchmark corpus, or `list`, `run` or `report` the entries that match."""
        from grd_jupyter.commands import benchmarking
        from grd_jupyter.eval_plans.benchmark.corpus import Corpus
        from grd_jupyter.eval_plans.benchmark.records import CATEGORIES

        texts = {"title": title, "source": source, "loss": loss}
        files = {"notebook": notebook, "script": script, "rubric": rubric, "semantic": semantic}
        _check_options(
            action, {**texts, **files, "recent": recent, "timeout": timeout, "claude": claude, "dry-run": dry_run}
        )
        if category is not None and category not in CATEGORIES:
            raise GrdError(f"There is no category {category!r}. {choices(str(category), CATEGORIES)}")
        paths = {name: None if given is None else self._path(given) for name, given in files.items()}
        words = (word.strip() for tag in ([tags] if isinstance(tags, str) else tags) for word in str(tag).split(","))
        tags = tuple(dict.fromkeys(filter(None, words)))
        corpus = Corpus(self._store)
        selection = benchmarking.Selection(None if entry is None else str(entry), category, tags, recent)
        if action == "add":
            if selection.id is None:
                raise GrdError("An entry needs an id. Give one, as in `grd benchmark add vaswani-attention-2017`.")
            given = {name: str(text) for name, text in (texts | {"category": category}).items() if text is not None}
            described = given | ({"tags": tags} if tags else {})
            return benchmarking.add(corpus, selection.id, described, paths["notebook"], paths["script"])
        if action == "list":
            return benchmarking.list_entries(corpus, selection)
        if action == "report":
            return benchmarking.report(corpus, selection, paths["rubric"])
        judge = self._claude(claude, dry_run)
        return benchmarking.run(corpus, selection, paths["rubric"], paths["semantic"], timeout, judge, self._control)
