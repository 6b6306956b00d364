"""One request through the SDK, with each way of failing turned into one message."""

from __future__ import annotations

import contextlib
import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from grd_jupyter.errors import BadReply, LostReply, NoReply
from grd_jupyter.study.secrets import Redactor
from grd_jupyter.study.settings import ClaudeSettings

_LONGEST_WAIT = 30
_LATER = "Try again later"
_ADVICE = {
    400: ("Claude could not take the request", "If it is too long, shorten the code"),
    401: ("Claude's API key was not accepted", "Check ANTHROPIC_API_KEY"),
    402: ("The Anthropic account needs payment", "Add credit to it"),
    403: ("The API key is not allowed to do this", "Check its permissions"),
    404: ("The model was not found", "Correct claude.models in .planning/config.yaml"),
    413: ("The request is too long for Claude", "Shorten the code"),
    429: ("Claude's rate limit was reached", _LATER),
    529: ("Claude is overloaded", _LATER),
}


@dataclass(frozen=True)
class Reply:
    whole: dict[str, Any]
    text: str
    stop_reason: str | None
    refusal: str | None
    tokens: int


def schema(answer: type[BaseModel]) -> dict[str, Any]:
    import anthropic

    return anthropic.transform_schema(answer)


def _never_wait_long(response: Any) -> None:
    """The SDK obeys Retry-After for as long as it says, which can be hours."""
    for header, unit in (("retry-after", 1), ("retry-after-ms", 1000)):
        wait = response.headers.get(header, "0")
        if not wait.replace(".", "", 1).isdigit() or float(wait) > _LONGEST_WAIT * unit:
            response.headers["x-should-retry"] = "false"


def _http_client(settings: ClaudeSettings) -> Any:
    import anthropic
    import httpx2

    class TimedOut(anthropic.AnthropicError, LostReply):
        """The SDK passes its own errors on. It would try again after any other, and each try may be billed."""

    class Client(anthropic.DefaultHttpxClient):
        def send(self, *args: Any, **kwargs: Any) -> Any:
            try:
                return super().send(*args, **kwargs)
            except httpx2.ReadTimeout as error:
                raise TimedOut(_silence(settings)) from error

    try:
        return Client(event_hooks={"response": [_never_wait_long]})
    except ImportError as error:
        raise NoReply(
            "Your proxy is a SOCKS proxy, which needs one more package. Run `pip install socksio`, or unset ALL_PROXY."
        ) from error
    except OSError as error:
        raise NoReply(
            f"The certificates for HTTPS cannot be read ({error.strerror}). Correct or unset SSL_CERT_FILE."
        ) from error


def _silence(settings: ClaudeSettings) -> str:
    return f"Claude did not answer within {settings.timeout_seconds:g} s. {_LATER}, or raise claude.timeout_seconds."


def _streamed(client: Any, request: dict[str, Any], settings: ClaudeSettings) -> Any:
    """A network may drop a connection that is idle for as long as a whole reply takes."""
    import anthropic
    import httpx2

    with client.messages.stream(**request) as stream:
        if "event-stream" not in stream.response.headers.get("content-type", ""):  # a gateway may answer in one piece
            with contextlib.suppress(ValueError, TypeError):
                return anthropic.types.Message.construct(**json.loads(stream.response.read()))
            return None
        received, is_whole = 0, False
        try:
            for event in stream:
                received += len(getattr(event, event.type)) if event.type in ("text", "thinking") else 0
                is_whole = event.type == "message_stop"
        except (httpx2.TimeoutException, anthropic.APITimeoutError) as error:
            raise LostReply(_silence(settings), received) from error
        except (httpx2.HTTPError, anthropic.APIError, RuntimeError) as error:
            cause = Redactor()(getattr(error, "api_message", None) or type(error).__name__)
            raise LostReply(f"Claude's reply broke off ({cause}). {_LATER}.", received) from error
        if not is_whole:
            raise LostReply(f"Claude's reply broke off. {_LATER}.", received)
        return stream.get_final_message()


def send(request: dict[str, Any], settings: ClaudeSettings) -> Reply:
    import anthropic

    try:
        with anthropic.Anthropic(
            timeout=settings.timeout_seconds,
            max_retries=settings.retries,
            open_telemetry=False,
            http_client=_http_client(settings),
        ) as client:
            if not (client.api_key or client.auth_token or client.credentials):
                raise NoReply("Claude is turned on, but there is no API key. Set ANTHROPIC_API_KEY.")
            message = _streamed(client, request, settings)
    except LostReply:
        raise
    except anthropic.APIStatusError as error:
        cause, step = _ADVICE.get(error.status_code, ("Claude's service failed", _LATER))
        detail = Redactor()(f": {error.api_message}"[:200].rstrip(".")) if error.api_message else ""
        raise NoReply(f"{cause} (HTTP {error.status_code}{detail}). {step}.") from error
    except anthropic.APIConnectionError as error:
        # A key with a line break in it is refused as a header, before anything is sent.
        step = "Check the network, and that ANTHROPIC_API_KEY has no space or line break"
        raise NoReply(f"Claude could not be reached. {step}.") from error
    except anthropic.AnthropicError as error:
        raise NoReply(
            f"Claude's credentials cannot be used ({Redactor()(str(error))}). Set ANTHROPIC_API_KEY."
        ) from error
    except ValueError as error:  # a body that claims to be JSON and is not, or a key that cannot go in a header
        raise NoReply(
            f"The exchange with Claude failed ({type(error).__name__}). Check the key and any proxy."
        ) from error
    try:
        usage = message.usage
        cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
        return Reply(
            whole=message.to_dict(mode="json", warnings=False),
            text="".join(block.text for block in message.content if block.type == "text"),
            stop_reason=message.stop_reason,
            refusal=message.stop_details.category if message.stop_details else None,
            tokens=int(usage.input_tokens + usage.output_tokens + cached),
        )
    except (AttributeError, TypeError, ValueError) as error:  # the SDK hands back whatever came, a web page too
        raise BadReply(
            "Claude's reply is malformed (it is not a message). Check for a proxy or a login page."
        ) from error
