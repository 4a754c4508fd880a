"""Renders pages and figures. Users' names are never read as HTML or as TeX."""

import base64
import html
import io
import re
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 10,
}


def render(template: str, **values: Any) -> str:
    pages = Environment(
        loader=PackageLoader("dask_al.reporting"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    pages.filters["commands"] = _with_commands
    return pages.get_template(template).render(values)


def _with_commands(message: str) -> str:
    """A message as HTML, with the commands that it puts in backticks set as code."""
    return re.sub(r"`(dask-al [^`]*)`", r"<code>\1</code>", html.escape(message))


def house_style() -> AbstractContextManager[None]:
    return mpl.rc_context(_STYLE)


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110)
    return file.getvalue()
