"""A report that a script puts together."""

from __future__ import annotations

import base64
import html
import io
import os
import re
from dataclasses import dataclass
from typing import Any

from npformula.conditions import ArgumentError, choose, positive_number, whole_number
from npformula.rbase.show import r_text
from npformula.reports.escaping import markdown_text
from npformula.reports.exporting import sheet_of
from npformula.reports.files import format_of, write_atomically
from npformula.reports.writers import as_html, as_markdown

_FORMATS = ("html", "markdown")
_PAGE = """\
<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 48rem; margin: 2rem auto; padding: 0 1rem; color: #1c1c1c; }}
pre {{ font-size: 14px; line-height: 1.3; background: #f6f6f4; padding: 0.8rem; overflow-x: auto; }}
figure {{ margin: 1.5rem 0; overflow-x: auto; }}
figure p {{ margin: 0.2rem 0; }}
figcaption {{ font-size: 0.9em; color: #555; }}
img {{ max-width: 100%; }}
</style>
</head>
<body>
{body}
</body>
</html>
"""


@dataclass(frozen=True, repr=False, eq=False)
class _Block:
    html: str
    markdown: str


class Report:
    """Collects headings, text, results, tables and figures, to be saved as one self-contained HTML or Markdown file.

    Each piece is rendered as it is added, and each method returns the report, so calls can be chained. Text is never
    read as markup. The file holds no date or random name, so the same script and seed write the same bytes.

    Examples
    --------
    >>> fit = lm("dist ~ speed", data("cars"))
    >>> report = Report("Stopping distances").text("Each mph adds about four feet.").add(fit.coef())
    >>> print(report.render("markdown"))
    # Stopping distances
    <BLANKLINE>
    Each mph adds about four feet.
    <BLANKLINE>
    ```text
    (Intercept)       speed
     -17.579095    3.932409
    ```
    """

    def __init__(self, title: str = "") -> None:
        self.title = _one_line(title)
        self._blocks: list[_Block] = []
        if self.title:
            self.heading(self.title, 1)

    def heading(self, text: str, level: int = 2) -> Report:
        """Add a heading of level 1 to 6."""
        level, line = whole_number("level", level, 1, 6), _one_line(text)
        return self._with(f"<h{level}>{html.escape(line)}</h{level}>", f"{'#' * level} {markdown_text(line)}")

    def text(self, text: str) -> Report:
        """Add plain text, in which an empty line starts a paragraph."""
        for paragraph in filter(None, map(_one_line, re.split(r"\n\s*\n", str(text)))):
            self._with(f"<p>{html.escape(paragraph)}</p>", markdown_text(paragraph))
        return self

    def add(self, *items: Any) -> Report:
        """Add strings as text, plots as figures, a `model_table` as a table, and anything else as R prints it."""
        for item in items:
            if type(item) is str:
                self.text(item)
            elif _figure_of(item) is not None:
                self.figure(item)
            elif hasattr(type(item), "as_sheet"):
                self.table(item)
            else:
                printed = r_text(item).strip("\n")
                fence = "`" * max(3, 1 + max(map(len, re.findall("`*", printed))))
                self._with(f"<pre>{html.escape(printed)}</pre>", f"{fence}text\n{printed}\n{fence}")
        return self

    def table(self, x: Any, title: str | None = None, *, digits: int = 4) -> Report:
        """Add, as a typeset table, anything that `export` takes."""
        sheet = sheet_of(x, digits, title)
        return self._with(f"<figure>\n{as_html(sheet)}\n</figure>", as_markdown(sheet))

    def figure(self, plot: Any, caption: str = "", *, dpi: float = 150) -> Report:
        """Add what a plotting function returned, or any matplotlib figure or axes, as it now looks."""
        figure = _figure_of(plot)
        if figure is None:
            raise ArgumentError(f"'plot' must be a matplotlib figure or axes, not a {type(plot).__name__}")
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=positive_number("dpi", dpi), metadata={"Software": None})
        source, line = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode(), _one_line(caption)
        image = f'<img alt="{html.escape(line)}" width="{round(96 * figure.get_figwidth())}" src="{source}">'
        return self._with(
            f"<figure>{image}<figcaption>{html.escape(line)}</figcaption></figure>",
            f"![{markdown_text(line)}]({source})\n\n{markdown_text(line)}".rstrip(),
        )

    def render(self, format: str = "html") -> str:
        """Return the whole report as ``"html"`` or ``"markdown"``."""
        if choose("format", format, _FORMATS) == "markdown":
            return "\n\n".join(block.markdown for block in self._blocks) + "\n"
        return _PAGE.format(title=html.escape(self.title), body="\n".join(block.html for block in self._blocks))

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the report, whole or not at all, to a file whose name ends in .html or .md."""
        write_atomically(file, self.render(format_of(file, _FORMATS)))

    def __repr__(self) -> str:
        return f"<Report {self.title!r} of {len(self._blocks)} parts>"

    def _with(self, html: str, markdown: str) -> Report:
        self._blocks.append(_Block(html, markdown))
        return self


def _one_line(text: object) -> str:
    return " ".join(str(text).split())


def _figure_of(item: Any) -> Any:
    """Return the matplotlib figure that `item` is or lies in, or else None."""
    figure = getattr(item, "figure", None)
    return figure if hasattr(type(figure), "savefig") else None
