"""``python -m tests.benchmarks.scaling [MODEL ...]``: what ten times the rows cost to fit, summarise and predict."""

import sys
from functools import partial

from tests.benchmarks.harness import peak_memory, survey, time_python
from tests.benchmarks.jobs import FITS, whole_analysis

small, large = survey(100_000), survey(1_000_000)
print(
    "| Model | 100,000 rows, ms | 1,000,000 rows, ms | Time ratio | Peak MB | Memory ratio |\n| --- |" + " ---: |" * 5
)
for model in sys.argv[1:] or FITS:
    job = partial(whole_analysis, model)
    (short, _), (long, _) = time_python(job, small), time_python(job, large)
    least, most = peak_memory(job, small), peak_memory(job, large)
    print(
        f"| {model} | {1000 * short:.0f} | {1000 * long:.0f} | {long / short:.1f} | {most / 1e6:.0f} | {most / least:.1f} |",
        flush=True,
    )
