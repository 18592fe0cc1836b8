"""Tables for a paper."""

import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

PAGE_LETTERS = 92  # across a page of 16 cm, in 10-point type
GAP_LETTERS = 2  # between columns
MAX_CELL_LETTERS = 36  # a column with longer text is wrapped
LETTER_EM = 0.5
LAST_LATIN = "\u017f"  # pdfLaTeX reads few letters beyond it
# The characters that LaTeX reads as commands, or that its default fonts print as others.
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # at the start of a row, either would be an argument of the line break
        "*": "{*}",
        "±": r"$\pm$",
        "µ": r"$\mu$",
        "\n": " ",
    }
)


def tabular(
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    numeric: Sequence[bool],
    labels: int = 1,
    caption: str = "",
) -> str:
    """A `tabular` for the package booktabs. Cells are plain text.

    One that is wider than a page is cut into several, which each repeat the first `labels` columns.
    """
    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]
    alignments = list(map(_alignment, widths, numeric))

    def block(columns: list[int]) -> str:
        head, *body = (
            " & ".join(_escaped(cells[column]) for column in columns) + r" \\"
            for cells in (headings, *rows)
        )
        begin = rf"\begin{{tabular}}{{{''.join(alignments[column] for column in columns)}}}"
        lines = [begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        return "\n".join(lines) + "\n"

    tables = "\\par\\medskip\n".join(map(block, _columns_by_page(widths, labels)))
    comments = [r"Needs \usepackage{booktabs}", " ".join(caption.split())]
    if max(tables) > LAST_LATIN:
        comments.append(r"Its names need XeLaTeX or LuaLaTeX; Chinese ones also \usepackage{xeCJK}")
    return "".join(f"% {comment}\n" for comment in comments if comment) + tables


def _escaped(text: str) -> str:
    """A hyphen before a number becomes a minus sign."""
    return re.sub(r"^-(?=\d)", "$-$", text.translate(_ESCAPES))


def _alignment(width: int, is_number: bool) -> str:
    if width > MAX_CELL_LETTERS:
        return f"p{{{LETTER_EM * MAX_CELL_LETTERS:g}em}}"
    return "r" if is_number else "l"


def _columns_by_page(widths: Sequence[int], labels: int) -> Iterator[list[int]]:
    taken = [min(width, MAX_CELL_LETTERS) + GAP_LETTERS for width in widths]
    repeated = list(range(len(widths))[:labels])
    columns = repeated
    for column in range(labels, len(widths)):
        if columns != repeated and sum(taken[n] for n in [*columns, column]) > PAGE_LETTERS:
            yield columns
            columns = repeated
        columns = [*columns, column]
    yield columns
