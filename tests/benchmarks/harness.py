"""Times npformula beside R and the Python peers in one run, having checked that their answers agree."""

import os
import subprocess
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

BUDGET = 0.5  # seconds of repeats for each contender, of which the best counts
SLOW = 0.1  # where the fastest peer takes more seconds than this, matching it is not enough
LONG = 8  # a first call pays for loading, so unless it took this many seconds there is always a second

R_PROGRAM = """
suppressMessages({{ for (p in c("boot", "MASS", "nnet", "splines")) library(p, character.only = TRUE) }})
d <- list()
{columns}
d <- as.data.frame(d, check.names = FALSE)
{setup}
job <- function() {{ {job} }}
best <- Inf; spent <- 0; calls <- 0
while (spent < {budget} || (calls < 2 && spent < {long})) {{
  start <- Sys.time(); answer <- suppressWarnings(job()); took <- as.numeric(Sys.time() - start, units = "secs")
  best <- min(best, took); spent <- spent + took; calls <- calls + 1
}}
writeBin(c(best, as.numeric(unlist(answer))), "result")
"""


@dataclass
class Benchmark:
    """One job. `ours`, `r` and each peer take the frame `d` and give the same numbers."""

    name: str
    frame: Callable[[], pd.DataFrame]
    ours: Callable
    r: str | None = None
    peers: dict[str, Callable] = field(default_factory=dict)
    goal: float = 2.0  # times the fastest of the others
    tolerance: float = 1e-6  # relative to the largest number in the answer
    r_setup: str = ""  # untimed R code; `setup` is the same for `ours`, which gets its result in place of the frame
    setup: Callable | None = None


def survey(rows, seed=1):
    """Return 8 numbers, factors of 4 and 7 levels (18 columns in all), and a response of each kind."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 8)) * np.arange(1, 9) + 3, columns=[f"x{i}" for i in range(1, 9)])
    frame["f"] = pd.Categorical.from_codes(random.integers(4, size=rows), list("abcd"))
    frame["g"] = pd.Categorical.from_codes(random.integers(7, size=rows), list("tuvwxyz"))
    signal = 0.5 * (frame["x1"] - frame["x2"] / 2) + 0.3 * frame["f"].cat.codes - 0.1 * frame["g"].cat.codes - 0.9
    frame["y"] = signal + random.normal(size=rows)
    frame["curve"] = np.sin(frame["x1"]) + np.cos(frame["x2"] / 2) + random.normal(size=rows) / 2
    frame["binary"] = (signal + random.logistic(size=rows) > 0).astype(float)
    frame["count"] = random.poisson(np.exp(signal / 2)).astype(float)
    frame["grade"] = pd.cut(signal + random.logistic(size=rows), [-np.inf, -1, 0, 1, np.inf], labels=list("ABCD"))
    return frame


PREDICTORS = "x1 + x2 + x3 + x4 + x5 + x6 + x7 + x8 + f + g"


def time_python(job, argument):
    times = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while sum(times) < (BUDGET if len(times) > 1 else LONG):
            start = time.perf_counter()
            answer = job(argument)
            times.append(time.perf_counter() - start)
    parts = answer if isinstance(answer, (list, tuple)) else [answer]
    return min(times), np.concatenate([np.asarray(part, dtype=float).ravel(order="F") for part in parts])


def time_r(benchmark, frame):
    with tempfile.TemporaryDirectory() as folder:
        columns = []
        for position, (name, column) in enumerate(frame.items()):
            read = f'readBin("{position}", "double", {len(frame)})'
            if not pd.api.types.is_numeric_dtype(column):
                factor = pd.Categorical(column)
                labels = "c(" + ", ".join(f'"{level}"' for level in factor.categories) + ")"
                is_factor = isinstance(column.dtype, pd.CategoricalDtype)
                read = f"factor({labels}[{read}], {labels})" if is_factor else f"{labels}[{read}]"
                column = np.where(factor.codes < 0, np.nan, factor.codes + 1.0)
            np.asarray(column, dtype=float).tofile(Path(folder, str(position)))
            columns.append(f'd[["{name}"]] <- {read}')
        program = R_PROGRAM.format(
            columns="\n".join(columns), setup=benchmark.r_setup, job=benchmark.r, budget=BUDGET, long=LONG
        )
        Path(folder, "job.R").write_text(program)
        subprocess.run(
            [os.environ.get("RSCRIPT", "Rscript"), "job.R"], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )
        result = np.fromfile(Path(folder, "result"))
    return result[0], result[1:]


def peak_memory(job, argument):
    tracemalloc.start()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        job(argument)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def milliseconds(seconds):
    return f"{1000 * seconds:.3g}" if seconds < 0.1 else f"{1000 * seconds:,.0f}"


def run(benchmark):
    """Return a row of the report."""
    frame = benchmark.frame()
    argument = frame if benchmark.setup is None else benchmark.setup(frame)
    benchmark.ours(argument)  # loads any compiled loop
    ours, answer = time_python(benchmark.ours, argument)
    others = {name: time_python(job, frame) for name, job in benchmark.peers.items()}
    if benchmark.r is not None:
        others["R"] = time_r(benchmark, frame)
    for name, (_, theirs) in others.items():
        slack = benchmark.tolerance * np.nanmax(np.abs(answer))
        np.testing.assert_allclose(answer, theirs, rtol=0, atol=slack, err_msg=f"{benchmark.name}: {name} differs")
    fastest = min(seconds for seconds, _ in others.values())
    ratio, goal = fastest / ours, 2 if benchmark.goal == 1 and fastest > SLOW else benchmark.goal
    timings = ", ".join(f"{name} {milliseconds(seconds)}" for name, (seconds, _) in others.items())
    memory = peak_memory(benchmark.ours, argument) / 1e6
    verdict = "" if ratio >= goal else " (missed)"
    return f"| {benchmark.name} | {milliseconds(ours)} | {timings} | {ratio:.{2 if ratio < 3 else 1}f} | {goal:.3g}{verdict} | {memory:.0f} |"
