"""``python -m tests.benchmarks [TEXT ...]`` runs the benchmarks whose name or module holds one of the texts, or all."""

import importlib
import sys
from pathlib import Path

from tests.benchmarks.harness import run

print(
    "| Job | npformula, ms | Others, ms | Times the fastest | Goal | Peak MB |\n| --- | ---: | --- | ---: | --- | ---: |"
)
for path in sorted(Path(__file__).parent.glob("bench_*.py")):
    for benchmark in importlib.import_module(f"tests.benchmarks.{path.stem}").BENCHMARKS:
        if any(text in f"{path.stem} {benchmark.name}" for text in sys.argv[1:] or [""]):
            print(run(benchmark), flush=True)
