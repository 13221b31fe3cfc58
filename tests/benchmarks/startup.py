"""``python -m tests.benchmarks.startup``: the time of importing, and of each first call in a new process."""

import os
import subprocess
import sys
import tempfile

from tests.benchmarks.jobs import FITS

READY = "from npformula import *; from tests.benchmarks.jobs import *; from tests.benchmarks.harness import survey; d = survey(400); "
LATER_CALLS = [
    "data('Auto')",
    "Anova(FITS['glm'](d))",
    "confint(FITS['polr'](d))",
    "step(FITS['glm'](d), trace=False)",
    "all_effects(FITS['multinom'](d))",
    "cv_glm(FITS['glm'](d))",
    "boot_ci(Boot(FITS['lm'](d)))",
    "local_poly('curve ~ x1', d)",
    "export(model_table(FITS['lm'](d)), 'html')",
    "plot(FITS['lm'](d))",
]


def seconds(code, setup="", repeats=1):
    """Time code in new processes that have no compiled loop in their cache."""
    program = f"import time, warnings; warnings.simplefilter('ignore'); {setup}start = time.perf_counter(); {code}; print(time.perf_counter() - start)"
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache, "MPLBACKEND": "Agg"}
        return min(
            float(subprocess.check_output([sys.executable, "-c", program], env=environment)) for _ in range(repeats)
        )


print("| Statement | ms |\n| --- | ---: |")
for statement in [
    "import pandas, formulaic",
    "import npformula",
    "from npformula import lm",
    "from npformula import *",
]:
    print(f"| `{statement}` | {1000 * seconds(statement, repeats=9):.0f} |")
firsts = {model: f"whole_analysis({model!r}, d)" for model in FITS} | {
    call.partition("(")[0]: f"str({call})" for call in LATER_CALLS
}
times = {name: seconds(code, READY) for name, code in firsts.items()}
print(
    "\nFirst calls on 400 rows, ms:",
    ", ".join(f"{name} {1000 * took:.0f}" for name, took in sorted(times.items(), key=lambda pair: -pair[1])),
)
