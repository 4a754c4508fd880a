"""Keeps a spreadsheet from running a CSV cell as a formula, by an apostrophe in front of it."""

import re

# Numbers and names such as -7 or @ada call nothing, and stay as they are. The leading apostrophes
# make the escape reversible. Python and Arrow both read this syntax.
FORMULA = r"(?s)^'*[\t\r ]*(=|[-+@].*[^0-9A-Za-z_. -])"
_FORMULA = re.compile(FORMULA)


def escaped(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) else cell


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
