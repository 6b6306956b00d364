"""Semantic scores: from a person's file, or Claude's opinion."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from grd_jupyter.authoring import claude_context
from grd_jupyter.claude.client import Claude
from grd_jupyter.errors import GrdError, choices
from grd_jupyter.eval_plans.benchmark.records import CorpusEntry, Semantic
from grd_jupyter.eval_plans.benchmark.scoring import read_document
from grd_jupyter.execution.source import Source
from grd_jupyter.study.files import read_text
from grd_jupyter.study.typed_yaml import TypedYaml

_KEYS = tuple(Semantic.model_fields)
_NOTES = re.compile(rf"^notes:(.*?)(?=^(?:{'|'.join(_KEYS)}):|\Z)", re.MULTILINE | re.DOTALL)


class _TypedSemantic(Semantic):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Opinion(BaseModel):
    novelty_capture: float | None = Field(ge=0, le=1)
    api_surface_match: float | None = Field(ge=0, le=1)
    algorithmic_fidelity: float | None = Field(ge=0, le=1)
    notes: str


def _quoted(notes: re.Match[str]) -> str:
    return f"notes: {json.dumps(notes[1].strip(), ensure_ascii=False)}" + "\n" * notes[1].count("\n")


def read_scores(path: Path, selected: Sequence[str], known: Sequence[str]) -> dict[str, Semantic]:
    """The scores by entry id. The file holds those of the one selected entry, or a set under each id."""
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        document = read_document(path)
    else:  # `name: value` lines are YAML, except that the notes are free text
        document = TypedYaml(_NOTES.sub(_quoted, read_text(path, limit_mb=5)), path.name)
    data = document.data
    if not isinstance(data, dict) or not data:
        raise GrdError(f"{path.name} holds no scores. Write lines such as `novelty_capture: 0.8`.")
    if not any(isinstance(value, dict) for value in data.values()):
        scores = document.validate(_TypedSemantic, data)
        if len(selected) > 1:
            raise GrdError(
                f"{path.name} holds one entry's scores, and {len(selected)} entries are selected. "
                "Name the entry, or put each set of scores under its entry's id."
            )
        return {selected[0]: Semantic(**scores.model_dump())}
    found = {}
    for key, value in data.items():
        name = str(key)
        if name not in known:
            raise document.mistake((name,), f"the corpus has no entry {name!r}. {choices(name, known)}")
        found[name] = Semantic(**_Under(document, name).validate(_TypedSemantic, value).model_dump())
    return found


class _Under(TypedYaml):
    """The part of a document under one key, so that a mistake in it is reported on its own line."""

    def __init__(self, whole: TypedYaml, key: str) -> None:
        self._whole, self._key = whole, key

    def mistake(self, at: tuple[str | int, ...], message: str) -> GrdError:
        return self._whole.mistake((self._key, *at), message)


def ask(claude: Claude, entry: CorpusEntry, source: Source, keep: Path) -> Semantic:
    material = {
        "paper": entry.model_dump(mode="json", include={"title", "source", "category", "tags"}),
        "implementation": claude_context.code(source),
    }
    return Semantic(**claude.ask("benchmark", Opinion, material, keep=keep).model_dump())
