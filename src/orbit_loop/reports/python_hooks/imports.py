"""Hook a runner when it is imported. Every Python process loads this, so it imports next to nothing."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_HOOKS = {"_pytest.config": "pytest_hook", "unittest": "unittest_hook"}


def watch() -> None:
    if not os.environ.get("ORBIT_REPORTS"):
        return
    sys.meta_path.insert(0, _Finder())
    for name in _HOOKS:
        if name in sys.modules:  # a .pth file has imported it
            _install(sys.modules[name])


def _install(module: ModuleType) -> None:
    try:
        hook = __import__(_HOOKS[module.__name__], globals(), level=1)
        hook.install(module)
    except Exception:
        pass  # the tests stay unknown, and the command runs as it would have


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _HOOKS:
            return None
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec:
                _install_after_loading(spec.loader)
                return spec
        return None


def _install_after_loading(loader: Any) -> None:
    if type(loader).__name__ != "SourceFileLoader":  # other loaders serve more than one module
        return

    def exec_module(module: ModuleType) -> None:
        del loader.exec_module
        loader.exec_module(module)
        _install(module)

    loader.exec_module = exec_module
