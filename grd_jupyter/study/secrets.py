"""Keeping the environment's secrets out of the record."""

from __future__ import annotations

import html
import json
import os
import re

from grd_jupyter.errors import GrdError

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?|AUTH)(_|$)|PASSWORD$", re.I
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_COLUMN_KEY = re.compile(r"(^|_)(PRIMARY|FOREIGN|SORT|PARTITION|JOIN|GROUP|TARGET|LABEL|METRIC)_KEY$", re.I)


def _secrets_in(name: str, value: str) -> list[str]:
    if not _SECRET_NAME.search(_COLUMN_KEY.sub("", name)):
        return _URL_PASSWORD.findall(value)
    # A notebook stores text line by line, so a key file's lines are never side by side in it.
    return [value.strip(), *(line for line in map(str.strip, value.splitlines()) if len(line) >= 20)]


def _spellings(secret: str) -> set[str]:
    """As Python and HTML write it, and each of those as JSON does."""
    plain = {secret, repr(secret)[1:-1], html.escape(secret), html.escape(secret, quote=False)}
    return plain | {json.dumps(text, ensure_ascii=escaped)[1:-1] for text in plain for escaped in (True, False)}


class Redactor:
    """Replaces the value of each secret-looking environment variable with the variable's name."""

    def __init__(self) -> None:
        self._secrets: dict[str, str] = {}
        for name, value in os.environ.items():
            for secret in _secrets_in(name, value):
                if len(secret) >= 8:  # anything shorter also occurs in innocent text
                    self._secrets |= dict.fromkeys(_spellings(secret), f"[${name}]")

    def __call__(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, self._secrets[secret])
        return text

    def refuse(self, text: str, name: str) -> None:
        """For text that is copied into the record, and would mean something else with a part replaced."""
        for secret, variable in self._secrets.items():
            if (at := text.find(secret)) >= 0:
                line = text.count("\n", 0, at) + 1
                raise GrdError(
                    f"{name}, line {line}: this holds a secret, the value of {variable[1:-1]}, and would be recorded. "
                    "Take it out and read it from os.environ in your code, or unset the variable."
                )
