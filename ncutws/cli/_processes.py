"""Many small images on many cores: in one process, their threads would queue for the GIL.

The other processes only compute. They write into a hidden folder, and the journal stays here.
"""

import argparse
import contextlib
import multiprocessing
import secrets
import signal
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import Any

from ncutws._core import files
from ncutws._core.threads import using_workers, worker_count
from ncutws.cli._console import quiet_libraries

LEAST, MOST = 4, 32  # processes; each takes about 200 MB
MOST_PIXELS = 4_000_000  # of an image that spends much of its time in Python
IMAGES_EACH = 20  # pay for the start of a process


@contextlib.contextmanager
def delegating(
    count: int, arguments: argparse.Namespace, mask: Any
) -> Iterator[Callable[..., Any]]:
    """Gives a call from a job and its `Stage` to the result of `segment_file`, in another process.

    After any failure there it gives None: done again here, the job names the user's own files.
    """
    context = multiprocessing.get_context("spawn")
    idle: SimpleQueue[Any] = SimpleQueue()

    def segment_file(job: Any, stage: Callable[[str], Any]) -> Any:
        hidden, pipe = (
            job.journal.folder / f".ncutws-{secrets.token_hex(8)}.partial.all",
            idle.get(),
        )
        with files.unfinished(hidden):
            try:
                hidden.mkdir(parents=True)
                pipe.send((job.path, arguments, mask, hidden, worker_count()))
                outcome = pipe.recv()
            except (EOFError, OSError):
                return None
            finally:
                idle.put(pipe)
            for path in sorted(hidden.iterdir()) if outcome else ():
                path.rename(stage(path.name))
            return outcome

    with contextlib.ExitStack() as stack:
        for _ in range(count):
            ours, theirs = context.Pipe()
            with theirs:
                (process := context.Process(target=_serve, args=(theirs,))).start()
            stack.callback(process.join)
            stack.callback(process.kill)  # it is idle, and this is quicker than its own end
            idle.put(stack.enter_context(ours))
        yield segment_file


def _serve(pipe: Any) -> None:
    """Until the command is gone, which answers Ctrl-C itself."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from ncutws.cli._outputs import segment_file

    folder = None
    with contextlib.suppress(EOFError, OSError), quiet_libraries():
        while True:
            path, arguments, mask, folder, threads = pipe.recv()
            outcome = None
            with contextlib.suppress(Exception), using_workers(threads):
                outcome = segment_file(path, arguments, mask, folder.joinpath, False)
            pipe.send(outcome)
    if folder:
        files.discard(folder)
