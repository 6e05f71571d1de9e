"""The progress bar."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

Item = TypeVar("Item")

SECONDS_BETWEEN_REDRAWS = 0.15


def track(items: Iterable[Item], doing: str, total: int | None) -> Iterator[Item]:
    # Redrawn from this loop: a refresh thread would rule out forking the workers.
    bar = Progress(
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(doing, total=total)
    redrawn = time.monotonic()
    try:
        for done, item in enumerate(items):
            if time.monotonic() - redrawn > SECONDS_BETWEEN_REDRAWS:
                bar.start()
                bar.update(task, completed=done, refresh=True)
                redrawn = time.monotonic()
            yield item
    finally:
        if bar.live.is_started:
            bar.stop()
