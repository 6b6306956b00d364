"""Patches that wait for their library to be imported, and that can all be taken back."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_ABSENT = object()
_listeners: list[tuple[Callable[[str], bool], Callable[[Any], None]]] = []
_replaced: list[tuple[Any, str, Any]] = []
_originals: dict[int, tuple[Any, Any]] = {}


class _Loader:
    """Stands in for a module's loader until the module runs, and then tells the listeners."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for wants, listener in list(_listeners):
            if wants(module.__spec__.name):
                listener(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if any(wants(name) for wants, _ in _listeners):
            for finder in sys.meta_path[sys.meta_path.index(_Finder) + 1 :]:
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec is not None:
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                    return spec
        return None


def listen(wants: Callable[[str], bool], listener: Callable[[Any], None]) -> None:
    """Call `listener` with each module whose name `wants` accepts, once it has been imported."""
    _listeners.append((wants, listener))
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def when_imported(name: str, listener: Callable[[Any], None]) -> None:
    if name in sys.modules:
        listener(sys.modules[name])
    else:
        listen(name.__eq__, listener)


def replace(owner: Any, name: str, value: Any) -> None:
    original = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    _replaced.append((owner, name, original))
    if isinstance(owner, ModuleType) and original is not _ABSENT:
        _originals[id(value)] = (value, original)


def reach_into(namespace: dict[str, Any]) -> None:
    """Apply the patches to names that a live kernel imported before they were made."""
    patched = {id(original): value for value, original in _originals.values()}
    namespace.update({name: patched[id(value)] for name, value in namespace.items() if id(value) in patched})


def undo(namespaces: Iterable[dict[str, Any]]) -> None:
    """Take every patch back, also from the names under which `namespaces` imported them."""
    for owner, name, original in reversed(_replaced):
        if original is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, original)
    for namespace in namespaces:
        for name, value in list(namespace.items()):
            while id(value) in _originals:
                value = namespace[name] = _originals[id(value)][1]
    for collection in (_listeners, _replaced, _originals):
        collection.clear()
    if _Finder in sys.meta_path:
        sys.meta_path.remove(_Finder)
