"""Resolving whatever is not accelerated to scikit-image's own modules and names."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from ncutws._core.extras import require

_PREFIX = "ncutws."


def fall_back(name: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """``__getattr__``, ``__dir__`` and ``__all__`` for the package that stands in as `name`."""
    original = require(name.removeprefix(_PREFIX), "skimage")
    return (
        lambda attribute: getattr(original, attribute),
        lambda: dir(original),
        list(original.__all__),
    )


class _AliasImporter:
    """Imports ``ncutws.skimage.x`` as ``skimage.x``, unless this package has an ``x``."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{__package__}."):
            return None
        parent = name.rpartition(".")[0]
        # An aliased parent has scikit-image's path, from which nothing may be loaded twice.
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


def install_aliases() -> None:
    if not any(isinstance(finder, _AliasImporter) for finder in sys.meta_path):
        sys.meta_path.insert(0, _AliasImporter())
