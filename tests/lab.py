"""A real JupyterLab, or Notebook 7, in a real browser. Import the `lab` fixture into a test module to use it."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from urllib.parse import quote

import pytest
from helpers import write_notebook
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = int(os.environ.get("GRD_TEST_PATIENCE_MS", 90_000))
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "extensionmanager-extension/plugin": {"enabled": False},
}
_ROUTES = {"jupyterlab": "lab/tree", "notebook": "notebooks"}
_KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"


class Notebook:
    """An open notebook. Cells count from 0."""

    def __init__(self, page):
        self.page = page
        self._wait_for_kernel()

    def _wait_for_kernel(self):
        self.page.wait_for_function(f"{_KERNEL}?.status == 'idle'")

    def start(self, cell):
        """Run a cell without waiting for it, and return its outputs."""
        self._command("notebook:run-cell", cell)
        return self.outputs(cell)

    def _command(self, name, cell):
        self.page.evaluate(
            """([name, cell]) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = cell;
                notebook.deselectAll();
                void jupyterapp.commands.execute(name);
            }""",
            [name, cell],
        )

    def type(self, cell, code):
        """Replace a cell's code and clear its outputs. Returns the cell."""
        model = "jupyterapp.shell.currentWidget.content.model.cells.get(cell)"
        self.page.evaluate(
            f"([cell, code]) => {{ {model}.clearExecution(); {model}.sharedModel.setSource(code) }}", [cell, code]
        )
        return cell

    def sidebar(self, *, is_open):
        self.page.evaluate(f"jupyterapp.shell.{'expandLeft' if is_open else 'collapseLeft'}()")

    def run(self, cell):
        outputs = self.start(cell)
        self.wait_for(cell)
        return outputs

    def wait_for(self, cell):
        model = f"jupyterapp.shell.currentWidget.content.model.cells.get({cell})"
        self.page.wait_for_function(f"{model}.executionCount && {model}.executionState == 'idle'")

    def cell(self, cell):
        return self.page.locator(".jp-NotebookPanel:visible .jp-Cell").nth(cell)

    def outputs(self, cell):
        return self.cell(cell).locator(".jp-Cell-outputArea")

    def delete(self, cell):
        self._command("notebook:delete-cell", cell)

    def sources(self):
        cells = "jupyterapp.shell.currentWidget.content.model.cells"
        return self.page.evaluate(f"Array.from({cells}, cell => cell.sharedModel.getSource())")

    def interrupt(self):
        self.page.evaluate(f"{_KERNEL}.interrupt()")

    def restart(self):
        self.page.evaluate(f"{_KERNEL}.restart()")
        self._wait_for_kernel()

    def reload(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
        self.page.reload()
        self._wait_for_kernel()

    def restart_and_reload(self):
        self.restart()
        self.reload()

    def theme(self, name):
        """`name` is Light or Dark."""
        self.page.evaluate(
            "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})", f"JupyterLab {name}"
        )
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {name}")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)


def button(outputs, name):
    return outputs.get_by_role("button", name=name, exact=True)


def card(outputs):
    """The first one that can be seen."""
    return outputs.locator(".grd:visible").first


class Lab:
    def __init__(self, root, page, address, token):
        """`address` is that under which notebooks open."""
        self.root, self._page, self._address, self._token = root, page, address, token

    def open(self, path, *cells):
        """Write a notebook of `cells` at `path`, which is under `root`, and open it."""
        kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        write_notebook(path, *cells, metadata={"kernelspec": kernelspec})
        name = quote(path.relative_to(self.root).as_posix())
        self._page.goto(f"{self._address}/{name}?token={self._token}&reset")
        return Notebook(self._page)


def _browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The browser tests need chromium on PATH.")
    return found


@contextlib.contextmanager
def _server(program, root, home, token):
    for plugin, values in _SETTINGS.items():
        path = home / "settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    private = {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--ServerApp.port_retries=0"),
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]
    log = home / "server.log"
    with log.open("w") as file:
        environment = os.environ | {name: str(home / folder) for name, folder in private.items()}
        command = [sys.executable, "-m", program, *options]
        server = subprocess.Popen(command, cwd=root, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while "is running at" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/{_ROUTES[program]}"
    finally:
        server.terminate()
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()


@contextlib.contextmanager
def running_lab(root, home, width=1280, scale=1, program="jupyterlab"):
    """`program` serving `root`, with its own settings in `home`."""
    executable, token = _browser(), secrets.token_hex(16)
    expect.set_options(timeout=PATIENCE_MS)
    with _server(program, root, home, token) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        page = browser.new_page(viewport={"width": width, "height": 1400}, device_scale_factor=scale)
        page.set_default_timeout(PATIENCE_MS)
        page.on("dialog", lambda dialog: dialog.accept())  # "leave this page?"
        yield Lab(root, page, address, token)
        browser.close()


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab"), tmp_path_factory.mktemp("jupyter")) as running:
        yield running
