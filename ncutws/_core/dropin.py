"""Standing in for another library: what is not accelerated is its own, and loads no Numba."""

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np

from ncutws._core.checks import MAX_INDEX, ends_of
from ncutws._core.extras import require

_PREFIX = "ncutws."
_STAND_INS = "ncutws.skimage.", "ncutws.scipy."


def fall_back(
    name: str, **ours: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """``__getattr__``, ``__dir__`` and ``__all__`` for the module that stands in as `name`.

    `ours` gives, for some names, the module that has them, relative to `name`; or "" if that is
    the name's own. They are imported on first use.
    """
    original = require(name.removeprefix(_PREFIX), "skimage")
    if not any(isinstance(finder, _AliasImporter) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AliasImporter())

    def find(attribute: str) -> Any:
        if attribute not in ours:
            return getattr(original, attribute)
        module = importlib.import_module(ours[attribute] or f".{attribute}", name)
        found = getattr(module, attribute) if ours[attribute] else module
        setattr(sys.modules[name], attribute, found)
        return found

    public = (each for each in dir(original) if not each.startswith("_"))
    return find, lambda: dir(original), list(getattr(original, "__all__", public))


class NotCovered(Exception):
    """The call is one for the original, with its result or its error."""


def need(*conditions: Any) -> None:
    if not all(conditions):
        raise NotCovered


def accelerates(original: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a function the original's signature. It takes only some of those parameters.

    The original gets the call if any other is set, or if the function raises `NotCovered`.
    """
    signature = inspect.signature(original)
    defaults = {name: each.default for name, each in signature.parameters.items()}

    def decorate(fast: Callable[..., Any]) -> Callable[..., Any]:
        taken = inspect.signature(fast).parameters.keys()

        def arguments(args: Any, kwargs: Any) -> dict[str, Any]:
            try:
                given = signature.bind(*args, **kwargs).arguments
            except TypeError:
                raise NotCovered from None
            need(taken <= defaults.keys())
            for name in given.keys() - taken:
                value, default = given[name], defaults[name]
                need(
                    value is default
                    or (np.isscalar(value) and np.isscalar(default) and value == default)
                )
            return {name: given.get(name, defaults[name]) for name in taken}

        @functools.wraps(original, ("__name__", "__qualname__", "__doc__"))
        def function(*args: Any, **kwargs: Any) -> Any:
            try:
                return fast(**arguments(args, kwargs))
            except NotCovered:
                pass
            return original(*args, **kwargs)

        function.__module__ = fast.__module__
        return function

    return decorate


def plain_array(array: Any, kinds: str = "biuf", ndim: Collection[int] = (2, 3)) -> np.ndarray:
    """An ordinary array, of a size and a type that kernels take."""
    need(isinstance(array, np.ndarray))
    need(type(array) in (np.ndarray, np.memmap) or hasattr(array, "description"))
    need(array.ndim in ndim, 0 < array.size < MAX_INDEX, array.dtype.isnative)
    need(array.dtype.kind in kinds, array.dtype.char not in "eg")
    return np.asarray(array)


def finite_ends(array: np.ndarray) -> tuple[Any, Any]:
    low, high = ends_of(array)
    need(np.isfinite(low), np.isfinite(high))
    return low, high


def is_whole(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def is_real(value: Any) -> bool:
    return is_whole(value) or (isinstance(value, float | np.floating) and bool(np.isfinite(value)))


def for_each_axis(values: Any, ndim: int) -> list[Any]:
    """One number, or as many as there are axes."""
    values = (
        list(values) if isinstance(values, list | tuple) or np.ndim(values) else [values] * ndim
    )
    need(len(values) == ndim, *map(is_real, values))
    return values


def connectivity_of(footprint: Any, ndim: int, default: Any) -> int:
    """How many axes a step may cross, if the footprint is one of those that say just that."""
    if footprint is None:
        need(is_whole(default) and 1 <= default <= ndim)
        return int(default)
    cells, crossed = plain_array(footprint) != 0, np.abs(np.indices((3,) * ndim) - 1).sum(axis=0)
    need(cells.shape == crossed.shape)
    connectivity = int(crossed[cells].max(initial=0))
    need(connectivity, np.array_equal(cells, crossed <= connectivity))
    return connectivity


class _AliasImporter:
    """Imports ``ncutws.skimage.x`` as ``skimage.x``, unless this package has an ``x``."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(_STAND_INS):
            return None
        parent = name.rpartition(".")[0]
        # An aliased parent has the original's path, from which nothing may be loaded twice.
        is_ours = getattr(sys.modules.get(parent), "__name__", None) == parent
        if is_ours and PathFinder.find_spec(name, path):
            return None
        if importlib.util.find_spec(name.removeprefix(_PREFIX)) is None:
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # Swapping the module here, rather than creating it, leaves the original's name intact.
        original = module.__name__.removeprefix(_PREFIX)
        sys.modules[module.__name__] = package = importlib.import_module(original)
        # Importing a submodule anew would replace a function that is named after it.
        for name, value in list(vars(package).items()):
            if callable(value) and (hidden := sys.modules.get(f"{original}.{name}")):
                sys.modules[f"{module.__name__}.{name}"] = hidden
