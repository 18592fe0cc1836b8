"""Tables for a paper."""

from collections.abc import Sequence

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


def tabular(headings: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[bool]) -> str:
    """A `tabular` for the package booktabs. Cells are plain text."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(cell.translate(_ESCAPES) for cell in cells) + r" \\"

    alignment = "".join("r" if is_number else "l" for is_number in numeric)
    lines = [
        r"% Needs \usepackage{booktabs}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(headings),
        r"\midrule",
        *map(line, rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
