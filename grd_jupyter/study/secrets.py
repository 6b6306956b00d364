"""Keeping the environment's secrets out of the record."""

from __future__ import annotations

import json
import os
import re

_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?|AUTH)(_|$)|PASSWORD$", re.I
)
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


class Redactor:
    """Replaces the value of each secret-looking environment variable with the variable's name."""

    def __init__(self) -> None:
        self._secrets: dict[str, str] = {}
        for name, value in os.environ.items():
            for secret in [value] if _SECRET_NAME.search(name) else _URL_PASSWORD.findall(value):
                if len(secret) >= 8:  # anything shorter also occurs in innocent text
                    self._secrets[secret] = self._secrets[json.dumps(secret)[1:-1]] = f"[${name}]"

    def __call__(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, self._secrets[secret])
        return text
