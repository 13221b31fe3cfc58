import io
import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import joblib
import numpy as np
import pytest

import npformula as nf
from npformula.conditions import DataWarning, warn
from npformula.resampling import jobs

CARS = nf.data("mtcars")


def analyses(n_jobs):
    """Return the results of each kind of job, and the stream's next draw."""
    nf.set_seed(5)
    logistic, mpg = nf.glm("vs ~ wt", CARS, family="binomial"), CARS["mpg"].to_numpy()
    simulated = {"sim": "parametric", "ran_gen": lambda d, centre: nf.rnorm(len(d), centre), "mle": 20}
    many = nf.glm("y ~ x", {"x": nf.rnorm(4000), "y": nf.rpois(4000, 2)}, family="poisson")  # needs several batches
    parts = [
        nf.cv_glm(logistic, K=8, n_jobs=n_jobs).delta,
        nf.cross_validate(nf.knn("am ~ wt + qsec", CARS, k=2), K=4, repeats=2, n_jobs=n_jobs).fold_errors,
        nf.tune(nf.lm("mpg ~ ns(wt, 2)", CARS), df=[1, 3], K=4, n_jobs=n_jobs).table,
        nf.boot(mpg, lambda d, rows: np.median(d[rows]), 20, n_jobs=n_jobs).t,
        nf.boot(mpg, np.mean, 10, n_jobs=n_jobs, **simulated).t,
        nf.Boot(nf.lm("mpg ~ wt", CARS), nf.deviance, R=6, n_jobs=n_jobs).t,
        nf.Boot(many, R=60, n_jobs=n_jobs).t,
        nf.cross_validate(many, many.update(". ~ 1"), K=30, n_jobs=n_jobs).fold_errors,
        nf.runif(1),
    ]
    return np.concatenate([np.ravel(part) for part in parts])


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_change_nothing(backend):
    with joblib.parallel_config(backend=backend):
        np.testing.assert_array_equal(analyses(2), analyses(1))


def test_a_dask_cluster_changes_nothing():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        np.testing.assert_array_equal(analyses(None), analyses(1))
        assert os.getpid() not in nf.boot([1], lambda d, i: os.getpid(), 6).t


def test_a_statistic_that_draws_runs_in_turn():
    def noisy(n_jobs):
        nf.set_seed(1)
        return np.append(nf.boot([1.0, 2, 3], lambda d, i: d[i].sum() + nf.rnorm(1), 8, n_jobs=n_jobs).t, nf.runif(1))

    with joblib.parallel_config(backend="threading"), pytest.warns(DataWarning, match="one after another"):
        np.testing.assert_array_equal(noisy(2), noisy(1))


def test_a_repeated_warning_is_given_once():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        jobs.run_tasks(lambda tasks: (warn("odd") for _ in tasks), lambda: range(7), 7, "fold", 1)
    assert [str(each.message) for each in caught] == ["odd (7 times in 7 folds)"]


@pytest.mark.parametrize(("terminal", "delay", "shown"), [(True, 0, True), (False, 0, False), (True, 60, False)])
def test_the_bar_waits_and_needs_a_terminal(monkeypatch, terminal, delay, shown):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(jobs, "PROGRESS_DELAY", delay)
    nf.boot([1, 2], lambda d, i: 0, 5)
    assert ("1/5" in screen.getvalue()) == shown == bool(screen.getvalue())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_stops_an_hour_of_work(n_jobs):
    program = f"""
import signal, time, npformula as nf
signal.signal(signal.SIGINT, signal.default_int_handler)
def slow(data, rows):
    if list(rows) != list(data):
        print("working", flush=True)
        time.sleep(1)
    return 0
nf.boot(range(9), slow, 7200, n_jobs={n_jobs})
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[2]}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as child:
        try:
            assert child.stdout.readline().startswith("working")
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=30)[1]
        finally:
            child.kill()
