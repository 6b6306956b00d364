import importlib.util
import os

import pytest


@pytest.fixture(scope="session")
def needs():
    """`needs("torch")` skips a test where that library is missing, and in CI fails it."""

    def require(*libraries):
        for library in libraries:
            if importlib.util.find_spec(library) is None:
                reason = f"{library} is not installed; `make test-libraries` installs it"
                if os.environ.get("CI"):
                    pytest.fail(reason)
                pytest.skip(reason)

    return require
