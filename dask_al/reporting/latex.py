"""A table of the page as a LaTeX `tabular`, for the package booktabs."""

from dask_al.core.hashing import digest
from dask_al.reporting.views import PageTable

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after a line's end, these two would be read as its options
        "*": "{*}",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
        "\N{EN DASH}": "--",
        "\N{NO-BREAK SPACE}": "~",
        "\n": " ",
        "\r": " ",
    }
)


def as_latex(view: PageTable) -> bytes:
    header, *rows = (
        " & ".join(cell.translate(_ESCAPES) for cell in row) + r" \\"
        for row in (view.header, *view.rows)
    )
    columns = "l" * view.keys + "r" * (len(view.header) - view.keys)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows]
    return _signed("\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""]).encode())


def is_untouched(data: bytes) -> bool:
    """Whether a file is just as `as_latex` made it. People edit such tables for their papers."""
    return data == _signed(data.partition(b"\n")[2])


def _signed(body: bytes) -> bytes:
    return f"% dask-al {digest(body):016x}; needs \\usepackage{{booktabs}}\n".encode() + body
