"""Runs seeded random analyses in real R and here, and shows where the text differs. It needs R, so pytest skips it.

Each ``analyses_*.py`` beside this file has ``generate(random)``, which returns one `Analysis`.
"""

import argparse
import difflib
import importlib
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import npformula
from tests.recorded.casefile import agree, comparable, run_python
from tests.recorded.record import run_r


def outcome(analysis, r_output):
    """Return "same", "both refuse", "only R refuses" or "different", and any details."""
    settings = npformula.options()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", npformula.conditions.NpformulaWarning)
            printed = run_python(analysis.py)
    except Exception as error:
        refused = isinstance(error, npformula.conditions.NpformulaError) and "R failed:" in r_output
        return ("both refuse", "") if refused else ("different", f"{type(error).__name__}: {error}")
    finally:
        npformula.options(**settings)
        npformula.set_seed(0, sample_kind="Rejection")
    if "R failed:" in r_output:
        return "only R refuses", r_output[r_output.index("R failed:") :]
    expected, actual = (comparable(text, analysis.mode) for text in (r_output, printed))
    if agree(expected, actual, analysis.mode, analysis.tolerance):
        return "same", ""
    lines = difflib.unified_diff(expected.split("\n"), actual.split("\n"), "R", "npformula", lineterm="", n=1)
    return "different", "\n".join(line[:200] for line in list(lines)[:30])


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("areas", nargs="*", help="which analyses_*.py to use; by default all")
    parser.add_argument("--count", type=int, default=100, help="analyses in each area")
    parser.add_argument("--seed", type=int, default=0, help="the first analysis's seed; the others count on from it")
    parser.add_argument("--code", action="store_true", help="show the code of each analysis that differs")
    options = parser.parse_args()
    known = [path.stem.removeprefix("analyses_") for path in sorted(Path(__file__).parent.glob("analyses_*.py"))]
    for area in options.areas or known:
        generate = importlib.import_module(f"tests.differential.analyses_{area}").generate
        seeds = range(options.seed, options.seed + options.count)
        analyses = [generate(np.random.default_rng(seed)) for seed in seeds]
        tally = Counter()
        for seed, analysis, r_output in zip(seeds, analyses, run_r([each.r for each in analyses]), strict=True):
            verdict, details = outcome(analysis, r_output)
            tally[verdict] += 1
            if details:
                code = f"\n{analysis.r}\n{analysis.py}" if options.code else f"\n{analysis.py.splitlines()[-1][:300]}"
                print(f"## {area}, seed {seed}: {verdict}{code}\n{details}\n")
        print(f"{area}: {dict(tally)}", flush=True)


main()
