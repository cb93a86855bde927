"""One look for every progress bar."""

import os
import threading

from tqdm import tqdm


class Bar(tqdm):
    """tqdm's own starts a thread and makes a process lock, which fixes the host's start method."""

    monitor_interval = 0


Bar.set_lock(threading.RLock())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: Bar.set_lock(threading.RLock()))


def progress_bar(shown: bool, title: str, total: int) -> Bar:
    """A bar on standard error, which appears only once the work has taken a moment."""
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    return Bar(desc=title, total=total, disable=not shown, delay=0.3, bar_format=layout)
