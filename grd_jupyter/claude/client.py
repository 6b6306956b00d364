"""The one way to ask Claude: a prompt file, a typed answer, and a record of the exchange."""

from __future__ import annotations

import functools
import json
import operator
import re
import uuid
from pathlib import Path
from typing import Any, TypeVar

import jinja2
from pydantic import BaseModel, ValidationError

from grd_jupyter.claude import transport
from grd_jupyter.errors import BadReply, DryRun, LostReply, NoReply
from grd_jupyter.study.exchanges import Exchange
from grd_jupyter.study.files import write_record
from grd_jupyter.study.records import now
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.settings import ClaudeSettings, Difficulty, Role

A = TypeVar("A", bound=BaseModel)

_SHORTEST_REPLY = 500
_CHARACTERS_PER_TOKEN = 3
"""Low, so that the budget errs on the safe side."""
_UNFINISHED = {
    "max_tokens": "was cut off at its token limit, which its thinking counts toward",
    "model_context_window_exceeded": "was cut off at the end of the model's context window",
    "schema_enforcement_failed": "could not be held to the form that was asked for",
}


@functools.cache
def _prompts() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # As JSON, a user's text cannot close the tag that it stands in.
    environment.filters["data"] = lambda value: json.dumps(value, ensure_ascii=False, indent=1).replace("</", "<\\/")
    return environment


class Claude:
    """One command's use of Claude. All of its requests share the token budget."""

    def __init__(self, settings: ClaudeSettings, *, dry_run: bool = False) -> None:
        self.settings, self.dry_run = settings, dry_run
        self.tokens = 0
        self.kept: list[Path] = []

    def ask(
        self,
        role: Role,
        answer: type[A],
        material: dict[str, Any],
        *,
        keep: Path,
        prompt: str | None = None,
        difficulty: Difficulty | None = None,
    ) -> A:
        """Send `material` with the instructions in prompts/PROMPT.md, by default the role's own.

        The exchange is kept in the folder `keep`. Raises `NoReply`, `BadReply`, or `DryRun` in place of sending.
        """
        prompts = _prompts()
        request: dict[str, Any] = {
            "model": self.settings.model(role, difficulty),
            "system": prompts.get_template(f"{prompt or role}.md").render(),
            "messages": [
                {"role": "user", "content": Redactor()(prompts.get_template("material.md").render(parts=material))}
            ],
            "output_config": {"format": {"type": "json_schema", "schema": transport.schema(answer)}},
        }
        estimate = len(json.dumps(request)) // _CHARACTERS_PER_TOKEN
        room = self.settings.token_budget - self.tokens - estimate
        request["max_tokens"] = max(min(room, self.settings.max_tokens), 0)
        if self.dry_run:
            raise DryRun(request)
        if room < _SHORTEST_REPLY:
            raise NoReply(
                f"This request would pass the budget of {self.settings.token_budget:,} tokens ({self.tokens:,} used), "
                "so it was not sent. Raise claude.token_budget in .planning/config.yaml."
            )
        path = keep / f"{now()[:19].replace(':', '')}_{role}_{uuid.uuid4().hex[:6]}.json"
        exchange = Exchange(role=role, request=request)
        write_record(path, exchange)  # first, so that nothing leaves the machine unrecorded
        self.kept.append(path)
        try:
            reply = transport.send(request, self.settings)
        except (NoReply, BadReply) as error:
            spent = estimate + error.received // _CHARACTERS_PER_TOKEN if isinstance(error, LostReply) else 0
            write_record(path, exchange.model_copy(update={"error": str(error), "tokens": spent}))
            self.tokens += spent
            raise
        stored = json.loads(Redactor()(json.dumps(reply.whole)))
        write_record(path, exchange.model_copy(update={"reply": stored, "tokens": reply.tokens}))
        self.tokens += reply.tokens
        return _understood(reply, answer)


def _understood(reply: transport.Reply, answer: type[A]) -> A:
    """The stop reason is read first: text that was cut off or refused may still parse."""
    if reply.stop_reason == "refusal":
        category = f" ({reply.refusal})" if reply.refusal else ""
        raise NoReply(f"Claude declined to answer{category}. Go on without --claude.")
    if reply.stop_reason not in ("end_turn", "stop_sequence"):
        cause = _UNFINISHED.get(str(reply.stop_reason), f"stopped unfinished ({reply.stop_reason})")
        step = "Raise claude.max_tokens in .planning/config.yaml" if reply.stop_reason == "max_tokens" else "Ask again"
        raise BadReply(f"Claude's reply {cause}. {step}, or go on without --claude.")
    try:
        return _validated(Redactor()(reply.text), answer)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise BadReply(
            f"Claude's reply is malformed ({where}{': ' if where else ''}{first['msg']}). "
            "Ask again, or go on without --claude."
        ) from error


def _validated(text: str, answer: type[A]) -> A:
    """The API holds a reply to the schema's choices, but not to their case: "Proceed" may come for "PROCEED"."""
    try:
        return answer.model_validate_json(text)
    except ValidationError as error:
        if not (miscased := [each for each in error.errors() if each["type"] == "literal_error"]):
            raise
    data = json.loads(text)
    for each in miscased:
        *parents, key = each["loc"]
        choices = {choice.casefold(): choice for choice in re.findall("'([^']*)'", each["ctx"]["expected"])}
        functools.reduce(operator.getitem, parents, data)[key] = choices.get(str(each["input"]).casefold())
    return answer.model_validate(data)
