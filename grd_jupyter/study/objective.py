"""The objective: what is claimed, and what would count as showing it."""

from __future__ import annotations

import math
import re
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from grd_jupyter.errors import choices
from grd_jupyter.study.files import Value

Comparison = Literal["greater_than", "less_than", "equal_to"]
Strategy = Literal["holdout", "k-fold", "stratified-k-fold", "group-k-fold", "time-series-split"]

_SYMBOLS = {"greater_than": "≥", "less_than": "≤", "equal_to": "="}
_STRICT_SYMBOLS = {"greater_than": ">", "less_than": "<", "equal_to": "="}
EQUALITY_TOLERANCE = 0.01

_SPELLINGS = {
    "greater_than": (">", ">=", "≥", "gt", "ge", "gte", "greaterthan", "greaterthanorequal", "atleast", "above"),
    "less_than": ("<", "<=", "≤", "lt", "le", "lte", "lessthan", "lessthanorequal", "atmost", "below"),
    "equal_to": ("=", "==", "eq", "equal", "equals", "equalto"),
}


def _squeezed(text: object) -> str:
    return re.sub(r"[\s_-]", "", str(text).lower())


def _comparison(given: object) -> str:
    if given == "":
        raise ValueError('YAML reads a bare > as the start of a text block. Write ">" in quotes, or greater_than.')
    for name, spellings in _SPELLINGS.items():
        if _squeezed(given) in spellings:
            return name
    raise ValueError(f"unknown comparison {given!r}. {choices(str(given), [*_SPELLINGS, '>=', '<=', '=='])}")


def _strategy(given: object) -> str:
    typed = re.sub(r"(cv|crossvalidation|split)$", "", _squeezed(given)).replace("traintest", "holdout")
    for name in get_args(Strategy):
        if typed == _squeezed(name).removesuffix("split"):
            return str(name)
    raise ValueError(f"unknown strategy {given!r}. {choices(str(given), get_args(Strategy))}")


def _number(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("this is a yes or a no. Write a number, like 0.8.")
    if isinstance(given, str) and re.fullmatch(r"-?\d*\.?\d+ ?%", given):
        return float(given[:-1]) / 100
    if isinstance(given, str) and re.fullmatch(r"-?\d+,\d+", given):
        raise ValueError(f"{given!r} has a comma. Write numbers with a decimal point and no separators.")
    return given


Number = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]


Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: re.split(r",\s*", names) if isinstance(names, str) else names or ())
]


class Typed(Value):
    """Part of a file that a person types, in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class _Bound(Typed):
    """A threshold, and the side of it that counts."""

    threshold: Number
    comparison: Annotated[Comparison, BeforeValidator(_comparison)]
    strict: bool = False
    """The threshold itself does not count, as with > and <."""

    @model_validator(mode="before")
    @classmethod
    def _take_signs_as_typed(cls, given: Any) -> Any:
        if isinstance(given, dict) and _squeezed(given.get("comparison")) in (">", "<"):
            return {"strict": True, **given}
        return given

    @property
    def goal(self) -> str:
        return f"{(_STRICT_SYMBOLS if self.strict else _SYMBOLS)[self.comparison]} {self.threshold:g}"

    def met_by(self, value: float | None) -> bool:
        if self.strict and self.comparison != "equal_to" and value == self.threshold:
            return False
        return compare(value, self.comparison, self.threshold)


class Metric(_Bound):
    name: Annotated[str, Field(min_length=1)]
    weight: Annotated[Number, Field(ge=0)] | None = None
    description: str = ""

    def margin(self, value: float) -> float:
        """How far `value` is on the good side of the threshold."""
        if self.comparison == "equal_to":
            return EQUALITY_TOLERANCE - abs(value - self.threshold)
        return value - self.threshold if self.comparison == "greater_than" else self.threshold - value


class Criterion(_Bound):
    """A result that would refute the hypothesis."""

    metric: str

    def __str__(self) -> str:
        return f"{self.metric} {self.goal}"


class Evaluation(Typed):
    strategy: Annotated[Strategy, BeforeValidator(_strategy)]
    k_folds: Annotated[int, Field(ge=2)] | None = None
    test_size: Annotated[Number, Field(gt=0, lt=1)] | None = None
    random_state: Annotated[int, Field(ge=0, lt=2**32)] = 42
    justification: str = ""

    @model_validator(mode="before")
    @classmethod
    def _accept_k(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {
            "k_folds" if key in ("k", "n_splits") else key: value for key, value in given.items() if value is not None
        }

    def __str__(self) -> str:
        if self.strategy == "holdout":
            return "holdout" + (f", {self.test_size:.0%} of the rows" if self.test_size else "")
        return self.strategy + (f", {self.k_folds} folds" if self.k_folds else "")


class Data(Typed):
    path: Annotated[str, BeforeValidator(lambda path: str(path).replace("\\", "/"))] | None = None
    target: str | None = None
    group: str | None = None
    time: str | None = None
    features: Names = ()
    """The columns that the hypothesis is about. With none, it is about all."""
    exclude_features: Names = ()
    read: dict[str, Any] = Field(default_factory=dict)


class Baseline(Value):
    name: str
    literature: bool = False
    expected: float | None = None
    citation: str = ""


class Objective(Typed):
    hypothesis: str
    metrics: Annotated[tuple[Metric, ...], Field(min_length=1)]
    evaluation: Evaluation
    data: Data = Field(default_factory=Data)
    baselines: tuple[Baseline, ...] = ()
    falsification: tuple[Criterion, ...] = ()
    criteria_in_prose: tuple[str, ...] = ()
    """Shown, never evaluated."""

    @property
    def weights(self) -> dict[str, float]:
        """Each metric's weight. Those that give none share what the others leave."""
        unweighted = sum(metric.weight is None for metric in self.metrics)
        share = max(0.0, 1 - sum(metric.weight or 0 for metric in self.metrics)) / max(unweighted, 1)
        return {metric.name: share if metric.weight is None else metric.weight for metric in self.metrics}

    @property
    def primary(self) -> Metric:
        return max(self.metrics, key=lambda metric: self.weights[metric.name])


def compare(value: float | None, comparison: Comparison, threshold: float) -> bool:
    """Inclusive, and false for a value that is missing or not finite."""
    if value is None or not math.isfinite(value):
        return False
    if comparison == "equal_to":
        return abs(value - threshold) <= EQUALITY_TOLERANCE + 1e-12
    return value >= threshold if comparison == "greater_than" else value <= threshold
