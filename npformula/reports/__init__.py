"""Results as tidy frames, as publishable tables, and as whole reports."""

from npformula.reports.augmenting import augment
from npformula.reports.document import Report
from npformula.reports.exporting import export
from npformula.reports.journal import model_table
from npformula.reports.tidying import glance, tidy

__all__ = ["Report", "augment", "export", "glance", "model_table", "tidy"]
