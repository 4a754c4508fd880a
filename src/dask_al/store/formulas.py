"""Keeps a spreadsheet from running a CSV cell as a formula, by an apostrophe in front of it."""

import csv
import io
import re
from collections.abc import Iterable

# Numbers and names such as -7 or @ada call nothing, and stay as they are. The leading apostrophes
# make the escape reversible. Python and Arrow both read this syntax.
FORMULA = r"(?s)^'*[\t\r ]*(=|[-+@].*[^0-9A-Za-z_. -])"
_FORMULA = re.compile(FORMULA)


def csv_line(cells: Iterable[str], separator: str = ",") -> str:
    line = io.StringIO()
    # With its usual line end, the writer quotes a cell that holds either half of it.
    writer = csv.writer(line, delimiter=separator)
    writer.writerow("'" + cell if _FORMULA.match(cell) else cell for cell in cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
