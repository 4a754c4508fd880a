"""Keeps a spreadsheet from running CSV text as a formula, by an apostrophe in front of it."""

import re
from collections.abc import Iterable

# A spreadsheet that expects another separator than the file's ignores our quotes, so a cell of its
# own may start after any of these.
_BREAK = r"[,;\t\r\n]"
# Numbers and names such as -7 or @ada call nothing, and stay as they are. The leading apostrophes
# make the escape reversible.
_CALL = r"""['" ]*(?:=|[-+@][0-9A-Za-z_. -]*[^0-9A-Za-z_. -])"""

FORMULA = f"(?:^|{_BREAK}){_CALL}"  # Python and Arrow both read this syntax
_UNMARKED = re.compile(f"(^|{_BREAK})(?={_CALL})")
_MARKED = re.compile(f"(^|{_BREAK})'(?={_CALL})")
_NEEDS_QUOTES = re.compile(f'{_BREAK}|"')


def escaped(cell: str) -> str:
    return _UNMARKED.sub(r"\1'", cell)


def unescaped(cell: str) -> str:
    return _MARKED.sub(r"\1", cell)


def csv_line(cells: Iterable[str], separator: str = ",") -> str:
    return separator.join(_quoted(escaped(cell)) for cell in cells) + "\n"


def _quoted(cell: str) -> str:
    """The `csv` module would quote only for the file's own separator."""
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
