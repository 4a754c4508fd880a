"""Reads the text of a condition or a formula with Python's parser. Nothing ever runs it."""

import ast
import re

_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|&&?|\|\|?|~|(?<![=!<>])=(?!=)"""
)
_SPELLINGS = {"&": " and ", "|": " or ", "~": " not ", "=": "=="}

SYNTAX_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


def parsed(text: str) -> ast.expr:
    """The syntax tree, in which a name in `backticks` is a name like any other."""
    quoted: dict[str, str] = {}

    def respelt(token: re.Match[str]) -> str:
        if not token[0].startswith("`"):
            return _SPELLINGS.get(token[0][0], token[0])
        name = f"__column_{len(quoted)}__"
        quoted[name] = token[0][1:-1]
        return f" {name} "

    tree = ast.parse(_TOKEN.sub(respelt, text).strip(), mode="eval").body
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = quoted.get(node.id, node.id)
    return tree
