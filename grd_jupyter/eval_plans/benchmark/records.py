"""The values of the corpus. Whatever was not measured or given is None, never zero."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from grd_jupyter.study.files import Record, Value

Category = Literal["directly-integrable", "novelty-coverage", "requires-external-models", "out-of-scope"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
SCORES = ("novelty_capture", "api_surface_match", "algorithmic_fidelity")

_TAGS: dict[Category, set[str]] = {
    "out-of-scope": {"hardware-specific", "proprietary-data", "closed-source"},
    "requires-external-models": {"pretrained", "foundation-model", "external-weights", "fine-tuned"},
    "novelty-coverage": {"novel-loss", "novel-architecture", "novel-representation"},
}


def classify(tags: Iterable[str]) -> Category:
    """The first category that has one of the tags, whatever their order.

    >>> classify(["novel-loss", "Pretrained"]), classify(["not-pretrained"])
    ('requires-external-models', 'directly-integrable')
    """
    given = {tag.casefold() for tag in tags}
    return next((category for category, known in _TAGS.items() if known & given), "directly-integrable")


def is_id(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", text)) and not text.endswith(".")


def _not_a_switch(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError("a number is needed here, not true or false. Give one.")
    return given


def _with_zone(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_not_a_switch)]
Multiplier = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_switch)]
Moment = Annotated[datetime, AfterValidator(_with_zone)]


class CorpusEntry(Record):
    """corpus/ID.json. Keys that other tools added are kept."""

    model_config = ConfigDict(extra="allow")

    id: str
    title: str = ""
    source: str = ""
    category: Category
    tags: tuple[str, ...] = ()
    added_at: Moment | None = None
    notebook: str | None = None
    script: str | None = None
    loss: str = "loss"
    """The logged metric whose series shows convergence."""

    @model_validator(mode="before")
    @classmethod
    def _classified(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("category") is None:
            tags = given.get("tags")
            return given | {"category": classify(map(str, tags) if isinstance(tags, list | tuple) else ())}
        return given

    @property
    def code(self) -> str | None:
        return self.notebook or self.script


class Semantic(Value):
    novelty_capture: Share | None = None
    api_surface_match: Share | None = None
    algorithmic_fidelity: Share | None = None
    notes: str | None = None


class Trainability(Value):
    build_success: bool | None = None
    runtime_stable: bool | None = None
    convergence_detected: bool | None = None
    execution_time_ms: Annotated[int | float, Field(allow_inf_nan=False)] | None = None
    error_log: str | None = None


class Rubric(Value):
    semantic_weight: Share = 0.6
    trainability_weight: Share = 0.4
    category_adjustments: dict[Category, Multiplier] = Field(
        default={
            "directly-integrable": 1.0,
            "novelty-coverage": 0.9,
            "requires-external-models": 0.85,
            "out-of-scope": 0.5,
        }
    )
    version: str = "default"


class EntryScores(Record):
    """results/ID-result.json."""

    entry_id: str
    semantic: Semantic | None = None
    trainability: Trainability = Field(default_factory=Trainability)
    composite_score: Share | None = None
    rubric_version: str = ""
    evaluated_at: Moment | None = None
    evaluator: str = ""
    composite_range: tuple[Share, Share] | None = None
    """Where the composite must lie, if only parts of the trainability are unknown."""
    opinion: bool = False
    """The semantic scores are a model's opinion."""
    category: Category | None = None
    rubric: Rubric | None = None
    code_sha256: str | None = None
    log: str | None = None
    notes: tuple[str, ...] = ()
