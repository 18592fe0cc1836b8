"""The parts of a report, and writing them out."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import jinja2
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from doorwave.figures.style import COLUMN_INCHES, save_picture
from doorwave.report.cells import heading, holds_figures, readable
from doorwave.report.latex import tabular

MAX_PAGE_ROWS = 400  # on the page; the CSV has them all
MAX_UNFOLDED_ROWS = 40  # a longer table starts folded
MAX_PRINTED_ROWS = 100  # a longer table stays folded on paper, unless the reader unfolds it
MEDIA_TYPES = {
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
    ".csv": "text/csv",
    ".tex": "application/x-tex",
}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("doorwave.report"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, **values: Any) -> Markup:
    return Markup(_templates.get_template(template).render(values))


def _embedded(path: Path) -> str:
    """A file as a data URL, so that it travels with the page."""
    return f"data:{MEDIA_TYPES[path.suffix]};base64,{b64encode(path.read_bytes()).decode()}"


def _paths(folder: Path, name: str, *suffixes: str) -> list[Path]:
    folder.mkdir(exist_ok=True)
    return [folder / f"{name}{suffix}" for suffix in suffixes]


@dataclass(frozen=True)
class Table:
    """Saved whole as `tables/NAME.csv`. The page and `tables/NAME.tex` show `columns`, or all."""

    name: str
    frame: pd.DataFrame
    caption: str = ""
    columns: Sequence[str] | None = None
    headings: Mapping[str, str] = field(default_factory=dict)
    """For columns whose names are users' text, or do not state their unit."""

    def html(self, folder: Path) -> Markup:
        from doorwave.tables import write_table

        csv, tex = _paths(folder / "tables", self.name, ".csv", ".tex")
        write_table(self.frame, csv)
        shown = self.frame.head(MAX_PAGE_ROWS)
        if self.columns is not None:
            shown = shown[[name for name in dict.fromkeys(self.columns) if name in shown]]
        shown = shown.dropna(axis="columns", how="all")
        headings = [self.headings.get(name) or heading(name) for name in shown]
        rows, numeric = readable(shown), [holds_figures(values) for _, values in shown.items()]
        labels = 1 + list(shown).index("method") if "method" in shown else 1
        tex.write_text(tabular(headings, rows, numeric, labels, self.caption), encoding="utf-8")
        return render(
            "table.html",
            table=self,
            headings=headings,
            numeric=numeric,
            rows=rows,
            folded=len(shown) > MAX_UNFOLDED_ROWS,
            printed=len(shown) <= MAX_PRINTED_ROWS,
            csv=_embedded(csv),
            tex=_embedded(tex),
        )


@dataclass(frozen=True)
class Picture:
    """Saved as `figures/NAME.svg` and `figures/NAME.pdf`. Narrow ones stand side by side."""

    name: str
    figure: Figure
    caption: str = ""

    def html(self, folder: Path) -> Markup:
        svg, pdf = _paths(folder / "figures", self.name, ".svg", ".pdf")
        save_picture(self.figure, svg, pdf)
        narrow = self.figure.get_figwidth() <= COLUMN_INCHES
        return render(
            "picture.html", picture=self, narrow=narrow, svg=_embedded(svg), pdf=_embedded(pdf)
        )


class Method(NamedTuple):
    name: str
    result: str
    description: str


@dataclass(frozen=True)
class MethodList:
    """A line for each method, under a heading."""

    title: str
    methods: Sequence[Method]

    def html(self, folder: Path) -> Markup:
        if not self.methods:
            return Markup()
        return render("methods.html", title=self.title, methods=self.methods)


class Renderable(Protocol):
    def html(self, folder: Path) -> Markup:
        """Save any files in `folder`, and return this part of the page."""


Part = str | Renderable
"""A string is a paragraph of plain text."""


class Section(NamedTuple):
    title: str
    parts: Sequence[Part]


def write_page(
    folder: Path, title: str, sections: Sequence[Section], opening: Sequence[Part] = ()
) -> None:
    """Write `report.html`, `figures/` and `tables/`. Get `folder` from `output.new_folder`.

    The `opening` is the first screen: what was done, and what came out.
    """

    def rendered(parts: Sequence[Part]) -> Markup:
        pieces = [part if isinstance(part, str) else part.html(folder) for part in parts]
        return render("parts.html", parts=filter(None, pieces))

    page = render(
        "page.html",
        title=title,
        opening=rendered(opening),
        sections=[(section.title, rendered(section.parts)) for section in sections],
        version=version("doorwave"),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
