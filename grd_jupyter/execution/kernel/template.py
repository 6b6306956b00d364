"""The template process: it loads libraries once, then gives each job a process that nothing else has used.

Requests and replies are JSON lines on standard input and output. With ``fork`` every job is a fork of the template;
with ``once`` the template itself becomes the one job. Either way, the end of standard input means that the parent
has gone, however it died, and everything stops. No user code ever runs before the fork.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
from typing import Any

import psutil

from grd_jupyter.execution.kernel import process
from grd_jupyter.execution.kernel.serving import load, reply


def serve_once(requests: int, replies: int, idle_seconds: float) -> dict[str, Any] | None:
    lines = os.fdopen(requests, "rb", buffering=0)

    def die_with_parent() -> None:
        lines.read()
        for each in (*psutil.Process().children(recursive=True), psutil.Process()):
            with contextlib.suppress(psutil.Error):
                each.kill()

    while True:
        expiry = threading.Timer(idle_seconds, os._exit, [0])
        expiry.start()
        line = lines.readline()
        expiry.cancel()
        if not line:
            return None
        request = json.loads(line)
        load(request["preload"])
        if "job" in request:
            reply(replies, id=request["id"], pid=os.getpid())
            threading.Thread(target=die_with_parent, daemon=True).start()
            return dict(request["job"])


def main() -> None:
    requests, replies = os.dup(0), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    serve = serve_once
    if sys.platform != "win32" and sys.argv[1] == "fork":
        from grd_jupyter.execution.kernel.forks import serve_forks as serve
    request = serve(requests, replies, float(sys.argv[2]))
    if request is None:
        os._exit(0)
    process.run(request)


if __name__ == "__main__":
    main()
