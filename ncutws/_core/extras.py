"""Importing optional packages on use."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra of ncutws brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{error.name} is not installed: it comes with the '{extra}' extra, ncutws[{extra}] "
            f'(in a clone: pip install ".[{extra}]")'
        ) from error
