"""Talking to the terminal, and obeying Ctrl-C."""

import contextlib
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, NoReturn, TextIO

from ncutws._core import files

EXPECTED_ERRORS = (ValueError, TypeError, OSError, ImportError, MemoryError, RuntimeError)
_DECODERS = ("tifffile", "imagecodecs", "PIL")


def say(text: str, stream: TextIO | None = None) -> None:
    """Print one line, above any progress bar, whatever a file name holds."""
    from ncutws._core.progress import Bar

    stream = stream or sys.stdout
    line = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    encoding = stream.encoding or "utf-8"
    with contextlib.suppress(BrokenPipeError):  # the work matters more than its report
        Bar.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n", stream, "")
        stream.flush()


def complain(text: str) -> None:
    say(f"ncutws: {text}", sys.stderr)


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; try --workers 1, or --dask"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    text = str(error)
    return text if isinstance(error, EXPECTED_ERRORS) else f"{type(error).__name__}: {text}"


@contextlib.contextmanager
def quiet_libraries() -> Iterator[None]:
    """Decoders also log what they raise, and a bad file gets one line."""
    silence = logging.NullHandler()
    for name in _DECODERS:
        logging.getLogger(name).addHandler(silence)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="|".join(_DECODERS))
            yield
    finally:
        for name in _DECODERS:
            logging.getLogger(name).removeHandler(silence)


def announcing_compilation() -> contextlib.AbstractContextManager[Any]:
    """Say, once, why the first run is slow."""
    from numba.core import event

    class Announcer(event.Listener):
        first = threading.Lock()

        def on_start(self, _: Any) -> None:
            if self.first.acquire(blocking=False):
                say("Compiling for this machine; later runs skip this.", sys.stderr)

        def on_end(self, _: Any) -> None:
            pass

    return event.install_listener("numba:compile", Announcer())


def interruptible(work: Callable[[], int]) -> int:
    """Run `work` on another thread: compiled code cannot be interrupted, but waiting can."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    outcome: Future[int] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    previous = {number: signal.signal(number, _quit) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        while thread.is_alive():
            thread.join(0.1)  # a signal that reaches another thread does not end a wait
        return outcome.result()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _quit(number: int, _: Any) -> NoReturn:
    try:
        files.discard_unfinished()
        os.write(2, b"\nncutws: interrupted\n")
    finally:
        os._exit(128 + number)
