"""The rubric and the composite score."""

from __future__ import annotations

import hashlib
import math
from pathlib import Path

from pydantic import ConfigDict

from grd_jupyter.errors import choices
from grd_jupyter.eval_plans.benchmark.records import CATEGORIES, SCORES, Category, EntryScores, Rubric
from grd_jupyter.study.files import read_text
from grd_jupyter.study.typed_yaml import TypedYaml

_PARTS = {"build_success": 0.4, "runtime_stable": 0.3, "convergence_detected": 0.3}


class _TypedRubric(Rubric):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


def read_document(path: Path) -> TypedYaml:
    """JSON is YAML, once it is not indented with tabs."""
    text = read_text(path, limit_mb=5)
    return TypedYaml(text.expandtabs() if path.suffix.lower() == ".json" else text, path.name)


def read_rubric(path: Path) -> Rubric:
    """What the file leaves out keeps its default."""
    document = read_document(path)
    adjustments = document.data.get("category_adjustments") if isinstance(document.data, dict) else None
    for name in map(str, adjustments if isinstance(adjustments, dict) else ()):
        if name not in CATEGORIES:
            raise document.mistake(("category_adjustments", name), f"no category {name!r}. {choices(name, CATEGORIES)}")
    given = document.validate(_TypedRubric, document.data)
    if not math.isclose(given.semantic_weight + given.trainability_weight, 1):
        raise document.mistake(
            (),
            f"semantic_weight ({given.semantic_weight:g}) and trainability_weight ({given.trainability_weight:g}) "
            "do not add up to 1. Give both, so that they do.",
        )
    rubric = Rubric(
        semantic_weight=given.semantic_weight,
        trainability_weight=given.trainability_weight,
        category_adjustments=Rubric().category_adjustments | given.category_adjustments,
    )
    digest = hashlib.sha256(rubric.model_dump_json().encode()).hexdigest()[:8]
    return rubric.model_copy(update={"version": given.version if "version" in document.data else f"custom-{digest}"})


def semantic_mean(result: EntryScores) -> float | None:
    scores = [score for name in SCORES if (score := getattr(result.semantic, name, None)) is not None]
    return sum(scores) / len(SCORES) if len(scores) == len(SCORES) else None


def scored(result: EntryScores, category: Category, rubric: Rubric) -> EntryScores:
    """An unknown part that has weight leaves the composite unknown: it is neither zero nor weighted away."""
    mean = semantic_mean(result) if rubric.semantic_weight else 0.0
    composite, bounds = None, None
    if mean is not None:
        parts = [(weight, getattr(result.trainability, name)) for name, weight in _PARTS.items()]
        certain = sum(weight for weight, passed in parts if passed)
        unknown = sum(weight for weight, passed in parts if passed is None)
        totals = (
            rubric.semantic_weight * mean + rubric.trainability_weight * (certain + more) for more in (0, unknown)
        )
        low, high = (round(min(total * rubric.category_adjustments[category], 1.0), 10) for total in totals)
        composite, bounds = (low, None) if low == high else (None, (low, high))
    return result.model_copy(
        update={
            "composite_score": composite,
            "composite_range": bounds,
            "category": category,
            "rubric": rubric,
            "rubric_version": rubric.version,
        }
    )
