import os

import claude_server
import pytest
from helpers import OBJECTIVE, write_data

from grd_jupyter import Study

for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
    del os.environ[name]
os.environ.update(
    GRD_RAISE_FAULTS="1",
    NO_PROXY="127.0.0.1",
    no_proxy="127.0.0.1",
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
    JUPYTER_PLATFORM_DIRS="1",
)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    # A changed environment rightly retires the ready kernels, and pytest changes this variable for every test.
    os.environ.pop("PYTEST_CURRENT_TEST", None)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup():
    os.environ.pop("PYTEST_CURRENT_TEST", None)


@pytest.fixture
def study(tmp_path):
    """A study with data.csv and an objective, under an awkward name. Probes are off, so MEDIUM is the best."""
    root = tmp_path / "étude {1}"
    (root / ".planning").mkdir(parents=True)
    (root / ".planning/OBJECTIVE.md").write_text(OBJECTIVE, encoding="utf-8")
    (root / ".planning/config.yaml").write_text("probes: never\n")
    write_data(root / "data.csv")
    return Study(root)


@pytest.fixture
def claude(monkeypatch, tmp_path):
    """A server in Claude's place, with a dummy key in the environment. Claude itself is not turned on."""
    server = claude_server.Server()
    monkeypatch.setenv("ANTHROPIC_API_KEY", claude_server.KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
    yield server
    server.close()
