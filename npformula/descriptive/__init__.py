"""What an analysis leans on before any model: summaries, tables, correlations, quantiles, bases and contrasts."""

from npformula.descriptive.bases import bs, ns, poly, scale
from npformula.descriptive.contrast_matrices import (
    contr_helmert,
    contr_poly,
    contr_sas,
    contr_sum,
    contr_treatment,
    contrasts,
)
from npformula.descriptive.correlation import cor, cov, cov2cor, sd, var
from npformula.descriptive.flat_tables import ftable
from npformula.descriptive.margins import addmargins, margin_table, prop_table, proportions
from npformula.descriptive.quantiles import quantile
from npformula.descriptive.recoding import recode
from npformula.descriptive.tabulation import table, xtabs

__all__ = [
    "addmargins",
    "bs",
    "contr_helmert",
    "contr_poly",
    "contr_sas",
    "contr_sum",
    "contr_treatment",
    "contrasts",
    "cor",
    "cov",
    "cov2cor",
    "ftable",
    "margin_table",
    "ns",
    "poly",
    "prop_table",
    "proportions",
    "quantile",
    "recode",
    "scale",
    "sd",
    "table",
    "var",
    "xtabs",
]
