"""``python -m tests.differential.formatter [COUNT]`` formats random vectors in R and here, and shows any that differ."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from npformula.printing.numbers import format_numbers, format_p_values, round_decimals, signif
from tests.recorded.record import run_r

LENGTH = 6
R_SIDE = """m <- matrix(readBin("{path}", "double", {cells}), ncol = {width}, byrow = TRUE); m[is.nan(m)] <- NA
writeLines(apply(m, 1, function(r) {{
  x <- r[4:(3 + r[3])]; options(scipen = r[2]); short <- min(r[1], 7)
  paste(c(format(x, digits = r[1]), format(round(x, short - 2)), format(signif(x, short)), format.pval(1 / (1 + abs(x)), short)), collapse = "|")
}}))"""


def random_rows(count):
    """Return rows of digits, scipen, length and then the numbers: round ones, near-ties, extremes and gaps."""
    random, shape = np.random.default_rng(0), (count, LENGTH)
    spread = random.choice([0, 1, 3, 8, 100], (count, 1))
    exponents = random.integers(-8, 9, (count, 1)) + np.rint(spread * random.uniform(-1, 1, shape))
    places = 10.0 ** random.choice([0, 1, 2, 3, 5, 16], shape)
    mantissas = np.where(
        random.random(shape) < 0.05, 10 - 0.5 / places, np.rint(random.normal(0, 4, shape) * places) / places
    )
    numbers = np.where(
        random.random(shape) < 0.03, random.choice([np.nan, np.inf, -np.inf, 0], shape), mantissas * 10.0**exponents
    )
    settings = [
        random.integers(1, 16, count),
        random.choice([0, 0, 0, -2, 3, 10], count),
        random.integers(1, LENGTH + 1, count),
    ]
    return np.column_stack([*settings, numbers])


def ours(row):
    from npformula import options

    digits, x = int(row[0]), row[3 : 3 + int(row[2])]
    options(scipen=row[1])
    short = min(digits, 7)
    parts = [format_numbers(x, digits), format_numbers(round_decimals(x, short - 2)), format_numbers(signif(x, short))]
    return "|".join(cell for part in [*parts, format_p_values(1 / (1 + abs(x)), short)] for cell in part)


rows = random_rows(int(sys.argv[1]) if sys.argv[1:] else 100_000)
with tempfile.TemporaryDirectory() as folder:
    rows.tofile(Path(folder, "rows"))
    printed = run_r([R_SIDE.format(path=Path(folder, "rows"), cells=rows.size, width=rows.shape[1])])[0].splitlines()
different = [(row, theirs) for row, theirs in zip(rows, printed, strict=True) if ours(row) != theirs]
for row, theirs in different[:12]:
    print(row[: 3 + int(row[2])].tolist(), f"R         {theirs}", f"npformula {ours(row)}", sep="\n")
print(f"{len(different)} of {len(rows)} vectors differ")
