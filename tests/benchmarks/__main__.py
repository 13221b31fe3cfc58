"""Times each job beside R and the Python peers, and prints a Markdown table for each subject."""

import argparse
import contextlib
import importlib
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.harness import run

HEADINGS = (
    "| Job | Ours, ms | Others, ms | Times the fastest | Goal | Peak MB |\n| --- | ---: | --- | ---: | --- | ---: |"
)


@contextlib.contextmanager
def one_core_busy():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("texts", nargs="*", default=[""], help="run the jobs whose name or module holds one of these")
    parser.add_argument("--busy", action="store_true", help="keep one core busy meanwhile")
    options, disagreements = parser.parse_args(), 0
    with one_core_busy() if options.busy else contextlib.nullcontext():
        for path in sorted(Path(__file__).parent.glob("bench_*.py")):
            module = importlib.import_module(f"tests.benchmarks.{path.stem}")
            jobs, title = module.BENCHMARKS, module.__doc__.splitlines()[0].rstrip(".")
            chosen = [job for job in jobs if any(text in f"{path.stem} {job.name}" for text in options.texts)]
            if chosen:
                print(f"\n### {title}\n\n{HEADINGS}")
            for job in chosen:
                try:
                    print(run(job), flush=True)
                except AssertionError as disagreement:
                    disagreements += 1
                    print(f"| {job.name} | the answers differ |", flush=True)
                    print(disagreement, file=sys.stderr)
    sys.exit(bool(disagreements))


main()
