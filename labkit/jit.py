"""Numba with a cache that works from a read-only install, detects edits and recovers from corruption."""

import hashlib
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache, InTreeCacheLocator
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from labkit import DISTRIBUTION_NAME

Function = TypeVar("Function", bound=Callable[..., Any])
_IMPORT = re.compile(r"^(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)", re.MULTILINE)
log = logging.getLogger(__name__)


def compiled(*, cached: bool = False, **options: Any) -> Callable[[Function], Function]:
    """`numba.njit` with this project's defaults; `options` are Numba's."""

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
        if cached and not numba.config.DISABLE_JIT:
            with suppress(RuntimeError, OSError):  # no source, or nowhere to write: compile on every run
                dispatcher._cache = _Cache(function)
        return cast(Function, dispatcher)

    return decorate


class _Locator(InTreeCacheLocator):  # type: ignore[misc]
    """Finds a kernel by its source and not by its path, so that equal copies of the code share it."""

    def __init__(self, function: Callable[..., Any], source_path: str) -> None:
        super().__init__(function, source_path)
        self._cache_path = str(_get_cache_directory(function.__module__))

    def get_source_stamp(self) -> bytes:
        return hashlib.sha256(Path(self._py_file).read_bytes()).digest()


class _CacheImplementation(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(FunctionCache):  # type: ignore[misc]
    """A function cache whose failures cause a recompilation instead of an exception."""

    _impl_class = _CacheImplementation

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # Numba's own would load its whole compiler and SciPy, which takes 0.3 s
        try:
            overload = self._load_overload(signature, context)
        except Exception:  # a power cut leaves empty files, on which Numba would fail for ever
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that compile for different types at once can give their files the same name.
        return overload if overload is not None and overload.signature.args == signature else None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


@cache
def _get_cache_directory(module: str) -> Path:
    """Hash the source of `module` and of all that it imports from its own package.

    Numba watches only a kernel's own file, but compiles in the constants and functions of other files.
    """
    package = module.partition(".")[0]
    roots = [Path(directory) for directory in getattr(sys.modules.get(package), "__path__", [])]
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources and name.partition(".")[0] == package:
            sources[name] = _read_source(name, roots)
            pending += _find_imports(sources[name], name)
    digest = hashlib.sha256(numba.__version__.encode() + Path(__file__).read_bytes())
    digest.update(repr(sorted(sources.items())).encode())
    return (
        Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path(DISTRIBUTION_NAME))
        / digest.hexdigest()[:16]
    )


def _read_source(module: str, roots: list[Path]) -> str:
    """Return the source of `module`, or an empty string if that name is not a module."""
    stems = [root.joinpath(*module.split(".")[1:]) for root in roots]
    paths = [path for stem in stems for path in (stem / "__init__.py", stem.with_suffix(".py"))]
    return next((path.read_text("utf-8") for path in paths if path.is_file()), "")


def _find_imports(source: str, module: str) -> list[str]:
    """Return every name in the top-level imports of `source` that could be a module.

    A pattern is used because parsing the files with `ast` would add tens of milliseconds to start-up.
    """
    names: list[str] = []
    for parent, members in _IMPORT.findall(source):
        if parent.startswith("."):  # relative to the module if it is a package, otherwise to its parent
            anchors = [module, module.rpartition(".")[0]]
            with suppress(ImportError):
                for anchor in anchors:
                    names += _qualify(resolve_name(parent, anchor), members)
        else:
            names += _qualify(parent, members)
    return names


def _qualify(parent: str, members: str) -> list[str]:
    return [parent, *(f"{parent}.{member}".lstrip(".") for member in re.findall(r"[\w.]+", members))]


class _CompileListener(event.Listener):  # type: ignore[misc]
    """Logs one message on the first cache miss, to explain the delay."""

    has_logged = False

    def on_start(self, _: event.Event) -> None:
        if not self.has_logged:
            self.has_logged = True
            log.info("Compiling kernels for this processor. They are kept for next time.")

    def on_end(self, _: event.Event) -> None:
        """Numba requires it."""


compile_listener = _CompileListener()
event.register("numba:compile", compile_listener)
