"""Ask R for the output of cases: ``python -m tests.recorded.record FILE ...``. RSCRIPT may name the Rscript to use."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.recorded.casefile import read_cases

SESSION = """
for (p in c("boot", "MASS", "nnet", "class", "splines", "KernSmooth", "carData", "car", "effects", "ISLR"))
  suppressMessages(library(p, character.only = TRUE))
for (p in commandArgs(TRUE)[-1]) suppressMessages(loadNamespace(p))
pdf(NULL)
attach(list(
  values = function(...) for (x in list(...)) cat(sub("NaN", "NA", sprintf("%.12g", as.numeric(unlist(x)))), "\\n"),
  words = function(x) writeLines(as.character(x))
))
# A forked child for each case keeps its variables, options and packages from the next.
for (script in sort(dir(commandArgs(TRUE)[1], "R$", full.names = TRUE))) parallel::mccollect(parallel::mcparallel({
  sink(paste0(script, ".out"))
  tryCatch(suppressMessages(suppressWarnings(source(script, print.eval = TRUE))),
           error = function(e) cat("R failed:", conditionMessage(e)))
  sink()
}))
"""


def run_r(scripts):
    """Return what each script prints at R's prompt."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number:06}.R") for number in range(len(scripts))]
        for path, script in zip(paths, scripts, strict=True):
            path.write_text(script + "\n", encoding="utf-8")
        Path(folder, "session").write_text(SESSION)
        packages = sorted(set(re.findall(r"library\((\w+)\)", "\n".join(scripts))))  # loaded once, not in each child
        command = [os.environ.get("RSCRIPT", "Rscript"), Path(folder, "session"), folder, *packages]
        subprocess.run(command, check=True, env={**os.environ, "LC_ALL": "C.UTF-8"})
        return [Path(f"{path}.out").read_text(encoding="utf-8") for path in paths]


def record(path):
    opening, cases = read_cases(path)
    asked = [case for case in cases if case.mode not in ("error", "warning")]
    for case, output in zip(asked, run_r([case.part("R>") for case in asked]), strict=True):
        if "R failed:" in output:
            sys.exit(f"{case.name}: {output[-300:]}")
        kept = [line for line in case.lines if not line.startswith("|")]
        case.lines = kept + [f"| {line}".rstrip() for line in output.strip("\n").split("\n")]
    blocks = ["\n".join([f"## {case.name} {case.mode} {case.argument}".rstrip(), *case.lines]) for case in cases]
    path.write_text(opening + "\n\n".join(blocks) + "\n", encoding="utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        record(Path(name))
