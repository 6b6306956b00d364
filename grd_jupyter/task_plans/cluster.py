"""A Dask cluster as the place where a plan's runs are executed."""

from __future__ import annotations

import contextlib
import uuid
from concurrent.futures import CancelledError
from typing import Any

from grd_jupyter.errors import GrdError
from grd_jupyter.study.files import write_text
from grd_jupyter.study.store import Store
from grd_jupyter.task_plans.backends import Landing
from grd_jupyter.task_plans.work import WorkOrder, execute_order
from grd_jupyter.version import __version__

CONNECT_SECONDS, WORKER_SECONDS = 10, 120

# Source text, because a function of ours cannot be unpickled by the very worker that lacks the package.
_INSPECTION = """(
    __import__("importlib.util").util.find_spec("grd_jupyter") and __import__("grd_jupyter").__version__,
    __import__("os").path.exists({token!r}),
    __import__("os").access({root!r}, __import__("os").W_OK),
)"""


class Cluster:
    threads = 1
    """A worker has one of Dask's threads for each core that it was given."""

    def __init__(self, store: Store, scheduler: Any, jobs: int | None) -> None:
        """`scheduler` is an address, or the user's own `Client`, which is left open."""
        self._own, self._jobs = isinstance(scheduler, str), jobs
        self._futures: set[Any] = set()
        self.slots = jobs or 1
        self._client = _connect(scheduler) if self._own else scheduler
        if not hasattr(self._client, "nthreads"):
            raise GrdError(f"The scheduler is a {type(scheduler).__name__}. Give a Dask Client or a tcp:// address.")
        try:
            if self._client.status != "running":
                raise GrdError(f"The Dask Client is {self._client.status}. Make a new one.")
            self._wait_for_a_worker()
            self._inspect_workers(store)
            self.poll()
        except BaseException:
            self.close()
            raise

    def _wait_for_a_worker(self) -> None:
        try:  # a task, since an adaptive cluster starts no worker until there is one
            self._client.submit(int, pure=False).result(WORKER_SECONDS)
        except TimeoutError as error:
            raise GrdError(
                f"The cluster has had no free worker for {WORKER_SECONDS} s. Start one with `dask worker ADDRESS`, "
                "or call `client.wait_for_workers(1)` first."
            ) from error

    def _inspect_workers(self, store: Store) -> None:
        token = store.cache("live") / uuid.uuid4().hex
        write_text(token, "")
        try:
            answers = self._client.run(eval, _INSPECTION.format(token=str(token), root=str(store.root)), {})
        finally:
            token.unlink()
        known = self._client.scheduler_info(n_workers=-1)["workers"]
        faults = []
        for address, (version, sees, writes) in sorted(answers.items()):
            name = known.get(address, {}).get("name", address)
            worker = f"Worker {address}" + (f" ({name})" if name != address else "")
            if version != __version__:
                has = f"has grd_jupyter {version}" if version else "lacks grd_jupyter"
                faults.append(f"{worker} {has}: install version {__version__} there.")
            if not (sees and writes):
                faults.append(f"{worker} cannot {'write to' if sees else 'see'} {store.root}: share it at that path.")
        if faults:
            raise GrdError(" ".join(["Nothing was run.", *faults[:10]]))

    def describe(self) -> str:
        return "a Dask cluster"

    def has_memory(self, wanted: float) -> bool:
        return True  # whoever started the workers gave each thread its memory

    def submit(self, order: WorkOrder, landed: Landing) -> None:
        def done(future: Any) -> None:
            self._futures.discard(future)
            try:
                landed(future.exception())
            except CancelledError as error:  # the scheduler is gone
                landed(error)

        try:
            future = self._client.submit(execute_order, order, remote=True, key=f"{order.run}-{uuid.uuid4().hex}")
        except Exception as error:  # Dask raises whatever its lost connection met
            landed(error)
        else:
            self._futures.add(future)
            future.add_done_callback(done)

    def is_lost(self) -> bool:
        return bool(self._client.status != "running")

    def poll(self) -> str:
        """One order more than the cluster has threads lets an adaptive one grow."""
        try:
            threads = sum(self._client.nthreads().values())
        except Exception:
            return "The cluster's scheduler cannot be reached."
        self.slots = self._jobs or threads + 1
        return "" if threads else "The cluster has no workers left. The plan waits for one."

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.cancel(list(self._futures))
            if self._own:
                self._client.close()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise GrdError("--scheduler needs Dask. Install it: pip install 'grd_jupyter[dask]'") from error
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GrdError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give the address it prints."
        ) from error
