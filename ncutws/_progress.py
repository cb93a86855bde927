"""One look for every progress bar."""

from tqdm import tqdm


def progress_bar(shown: bool, title: str, total: int) -> tqdm:
    """A bar on standard error, which appears only once the work has taken a moment."""
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    return tqdm(desc=title, total=total, disable=not shown, delay=0.3, bar_format=layout)
