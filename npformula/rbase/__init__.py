"""What base R gives an analyst: vectors and tables that print, factors, the random stream, data sets."""

from npformula.printing.settings import options
from npformula.rbase.datasets import data
from npformula.rbase.factors import cut, droplevels, factor, gl, levels, ordered, relevel
from npformula.rbase.files import load_rdata, read_rds
from npformula.rbase.random import rnorm, runif, sample, set_seed
from npformula.rbase.show import r_print

__all__ = [
    "cut",
    "data",
    "droplevels",
    "factor",
    "gl",
    "levels",
    "load_rdata",
    "options",
    "ordered",
    "r_print",
    "read_rds",
    "relevel",
    "rnorm",
    "runif",
    "sample",
    "set_seed",
]
