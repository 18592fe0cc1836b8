"""The parts of a report, and writing them out."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import jinja2
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from doorwave.figures.style import WIDTH, save
from doorwave.report.cells import heading, readable
from doorwave.report.latex import tabular

MAX_PAGE_ROWS = 400  # on the page; the CSV has them all
MAX_UNFOLDED_ROWS = 40  # a longer table starts folded
MAX_MAGNIFICATION = 1.4  # of a narrow figure on the page, over a wide one

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("doorwave.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, **values: Any) -> Markup:
    return Markup(_templates.get_template(template).render(values))


@dataclass(frozen=True)
class Table:
    """Saved whole as `tables/NAME.csv`. The page and `tables/NAME.tex` show `columns`, or all."""

    name: str
    frame: pd.DataFrame
    caption: str = ""
    columns: Sequence[str] | None = None

    def html(self, folder: Path) -> Markup:
        from doorwave.tables import write_table

        (folder / "tables").mkdir(exist_ok=True)
        write_table(self.frame, folder / "tables" / f"{self.name}.csv")
        shown = self.frame.head(MAX_PAGE_ROWS)
        if self.columns is not None:
            shown = shown[[name for name in self.columns if name in shown]]
        shown = shown.dropna(axis="columns", how="all")
        headings, rows = [heading(name) for name in shown], readable(shown)
        numeric = [pd.api.types.is_numeric_dtype(kind) for kind in shown.dtypes]
        latex = tabular(headings, rows, numeric)
        (folder / "tables" / f"{self.name}.tex").write_text(latex, encoding="utf-8")
        return render(
            "table.html",
            table=self,
            headings=headings,
            numeric=numeric,
            rows=rows,
            folded=len(shown) > MAX_UNFOLDED_ROWS,
        )


@dataclass(frozen=True)
class Picture:
    """Saved as `figures/NAME.svg` and `figures/NAME.pdf`."""

    name: str
    figure: Figure
    caption: str = ""

    def html(self, folder: Path) -> Markup:
        (folder / "figures").mkdir(exist_ok=True)
        save(self.figure, folder / "figures" / self.name)
        svg = (folder / "figures" / f"{self.name}.svg").read_bytes()
        width = min(MAX_MAGNIFICATION * self.figure.get_figwidth() / WIDTH, 1)
        return render("picture.html", picture=self, svg=b64encode(svg).decode(), width=width)


@dataclass(frozen=True)
class Facts:
    """A row of labelled headline values."""

    values: Mapping[str, object]

    def html(self, folder: Path) -> Markup:
        return render("facts.html", facts=self.values)


class Renderable(Protocol):
    def html(self, folder: Path) -> Markup:
        """Save any files in `folder`, and return this part of the page."""


Part = str | Renderable
"""A string is a paragraph of plain text."""


@dataclass(frozen=True)
class Section:
    """A heading and its parts."""

    title: str
    parts: Sequence[Part]

    def html(self, folder: Path) -> Markup:
        parts = [part if isinstance(part, str) else part.html(folder) for part in self.parts]
        return render("section.html", title=self.title, parts=[part for part in parts if part])


def write_page(folder: Path, title: str, sections: Sequence[Section], lead: str = "") -> None:
    """Write `report.html`, `figures/` and `tables/`. Get `folder` from `output.new_folder`."""
    page = render(
        "page.html",
        title=title,
        lead=lead,
        sections=[(section.title, section.html(folder)) for section in sections],
        version=version("doorwave"),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
