"""Lasting settings, from .planning/config.yaml."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from grd_jupyter.study.files import read_text
from grd_jupyter.study.objective import Typed
from grd_jupyter.study.typed_yaml import TypedYaml

Probes = Literal["auto", "always", "never"]
Difficulty = Literal["simple", "complex", "critical"]
Role = Literal["critic", "researcher", "architect", "explorer", "eval_planner", "benchmark", "task"]

_MODELS: dict[Difficulty, str] = {
    "simple": "claude-haiku-5-5",
    "complex": "claude-sonnet-5-6",
    "critical": "claude-opus-5-6",
}
_ROLES: dict[Role, Difficulty] = {"critic": "critical", "explorer": "simple"}


class ClaudeSettings(Typed):
    enabled: bool = False
    models: dict[Difficulty, str] = Field(default_factory=dict)
    roles: dict[Role, Difficulty] = Field(default_factory=dict)
    token_budget: Annotated[int, Field(gt=0)] = 300_000
    """For one command."""
    max_tokens: Annotated[int, Field(gt=0)] = 32_000
    """For one reply, its thinking included."""
    timeout_seconds: Annotated[float, Field(gt=0)] = 180
    """Of silence. A reply is streamed, so it may take longer as a whole."""
    retries: Annotated[int, Field(ge=0, le=10)] = 2
    share_data: bool = False

    def model(self, role: Role, difficulty: Difficulty | None = None) -> str:
        """What the user set for the role outranks the difficulty of one request."""
        return (_MODELS | self.models)[self.roles.get(role) or difficulty or _ROLES.get(role, "complex")]


class Settings(Typed):
    claude: Annotated[
        ClaudeSettings, BeforeValidator(lambda given: {"enabled": given} if isinstance(given, bool) else given)
    ] = Field(default_factory=ClaudeSettings)
    trace: bool = True
    probes: Probes = "auto"
    probe_seconds: Annotated[float, Field(gt=0)] = 60
    """`auto` probes no run that needs more processor time than this, besides training."""
    iteration_limit: Annotated[int, Field(ge=1)] = 5
    data_revision_limit: Annotated[int, Field(ge=1)] = 2
    long_run_seconds: Annotated[float, Field(gt=0)] = 600
    webmcp: bool = False


def read_settings(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    document = TypedYaml(read_text(path, limit_mb=1), path.name)
    return document.validate(Settings, document.data or {})
