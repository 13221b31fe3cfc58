"""Running many tasks, here or on joblib's workers, with one result either way."""

from __future__ import annotations

import contextlib
import itertools
import math
import numbers
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from npformula.conditions import ArgumentError, HeldWarning, holding_warnings, warn
from npformula.core.stream import ForbiddenDraw, forbidding_draws
from npformula.rbase.random import stream

Task = TypeVar("Task")
Result = TypeVar("Result")

PROGRESS_DELAY = 2.0  # seconds
_BATCHES_A_WORKER = 8
_MOST_WARNINGS = 3


def run_tasks(
    work: Callable[[Iterable[Task]], Iterable[Result]],
    tasks: Callable[[], Iterable[Task]],
    count: int,
    unit: str,
    n_jobs: int | None,
    starts: Sequence[int] | None = None,
) -> list[Result]:
    """Return a result for each of the `count` tasks, and give each of their warnings once.

    `work` takes any run of tasks and yields a result for each. `tasks` is called here, so it may draw from the stream.
    Tasks that are computed together round alike only if they stay together, so a run begins only at one of `starts`.
    """
    workers = worker_count(n_jobs)
    outcome = None
    if workers > 1 and count > 1:
        before = stream.state
        outcome = _on_workers(work, list(tasks()), starts or range(count), unit, workers)
        if outcome is None:
            stream.state = before
            warn(f"each {unit} draws random numbers, so they ran one after another to keep the result reproducible")
    if outcome is None:
        results = []
        with holding_warnings() as held, _progress(count, unit) as advance:
            for result in work(tasks()):
                results.append(result)
                advance(1)
        outcome = results, held
    tally = Counter(outcome[1])
    for (message, category), times in tally.most_common(_MOST_WARNINGS):
        warn(f"{message} ({'once' if times == 1 else f'{times} times'} in {count} {unit}s)", category)
    if len(tally) > _MOST_WARNINGS:
        warn(f"the {unit}s gave {len(tally) - _MOST_WARNINGS} other warnings too")
    return outcome[0]


def worker_count(n_jobs: Any) -> int:
    """Return how many workers `n_jobs` stands for, under any ``joblib.parallel_config``."""
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs):
        raise ArgumentError(f"'n_jobs' must be a number of workers, or -1 for one on each core, not {n_jobs!r}")
    # Unless joblib has been imported, nobody can have configured it.
    if n_jobs == 1 or (n_jobs is None and "joblib" not in sys.modules):
        return 1
    import joblib

    backend, configured = joblib.parallel.get_active_backend()
    return int(backend.effective_n_jobs(int(n_jobs or configured or backend.default_n_jobs)))


def _on_workers(
    work: Callable[[Iterable[Task]], Iterable[Result]],
    tasks: list[Task],
    starts: Sequence[int],
    unit: str,
    workers: int,
) -> tuple[list[Result], list[HeldWarning]] | None:
    """Return the results and the warnings, or None if the work needs the stream."""
    import joblib

    cuts = [*starts[:: math.ceil(len(starts) / (workers * _BATCHES_A_WORKER))], len(tasks)]
    batches = (joblib.delayed(_batch)(work, tasks[start:end]) for start, end in itertools.pairwise(cuts))
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    parallel = joblib.Parallel(workers, batch_size=1, return_as="generator" if streams else "list")
    results: list[Result] = []
    held: list[HeldWarning] = []
    with _progress(len(tasks), unit) as advance:
        try:
            for some, warnings in parallel(batches):
                results += some
                held += warnings
                advance(len(some))
        except _NeedsStream:
            return None
    return results, held


class _NeedsStream(Exception):
    """Carries the news of a `ForbiddenDraw` back from a worker."""


def _batch(
    work: Callable[[Iterable[Task]], Iterable[Result]], tasks: list[Task]
) -> tuple[list[Result], list[HeldWarning]]:
    try:
        with holding_warnings() as held, forbidding_draws():
            return list(work(tasks)), held
    except ForbiddenDraw:
        raise _NeedsStream from None


@contextlib.contextmanager
def _progress(total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Give a function that counts finished tasks, and shows a bar once they have taken a while."""
    bar, done = None, 0
    due = time.monotonic() + PROGRESS_DELAY if _is_watched() else math.inf

    def advance(count: int) -> None:
        nonlocal bar, done
        done += count
        if bar is not None:
            bar.update(count)
        elif time.monotonic() >= due and done < total:
            from tqdm import tqdm

            bar = tqdm(total=total, initial=done, unit=unit, leave=False, file=sys.stderr)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def _is_watched() -> bool:
    """Whether the error stream goes to a terminal or a notebook."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or bool(getattr(sys.stderr, "isatty", bool)())
