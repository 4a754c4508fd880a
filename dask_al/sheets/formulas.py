"""Escapes CSV cells with a leading apostrophe, so that spreadsheets do not run them as formulas."""

import re
from collections.abc import Iterable

# A spreadsheet that expects a different separator ignores our quotes, so it may start a new cell
# after any of these characters.
_BREAK = r"[,;\t\r\n]"
# Numbers and names such as -7 or @ada call no function, so they are not escaped. A cell that
# already starts with apostrophes gets one more, which makes the escape reversible.
_CALL = r"""['" ]*(?:=|[-+@][0-9A-Za-z_. -]*[^0-9A-Za-z_. -])"""

FORMULA = f"(?:^|{_BREAK}){_CALL}"  # Python and Arrow both read this syntax
_UNESCAPED = re.compile(f"(^|{_BREAK})(?={_CALL})")
_ESCAPED = re.compile(f"(^|{_BREAK})'(?={_CALL})")
_NEEDS_QUOTES = re.compile(f'{_BREAK}|"')


def escaped(cell: str) -> str:
    return _UNESCAPED.sub(r"\1'", cell)


def unescaped(cell: str) -> str:
    return _ESCAPED.sub(r"\1", cell)


def csv_line(cells: Iterable[str], separator: str = ",") -> str:
    return separator.join(_quoted(escaped(cell)) for cell in cells) + "\n"


def _quoted(cell: str) -> str:
    """Quote a cell that holds any common separator. `csv` would quote only for the file's own."""
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
