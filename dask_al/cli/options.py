"""Options that several commands share."""

import json
import re
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import click

from dask_al.core.costs import as_share
from dask_al.core.errors import InputError

Decorator = Callable[[Any], Any]


def _all_of(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def _separator(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    return "\t" if value in ("\\t", "tab") else value


text_options = _all_of(
    click.option("--encoding", help="The encoding of a text file that is not Unicode."),
    click.option("--separator", callback=_separator, help="The separator, if it is not detected."),
)
number_options = _all_of(
    text_options,
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if in doubt."),
)
new_rows_options = _all_of(
    number_options,
    click.option(
        "--date",
        metavar="COL=FORMAT",
        multiple=True,
        help="The format of a date column, if it is not the pool's.",
    ),
    click.option(
        "--encoder", metavar="DIR", help="Where the pool's sentence model is, if it has moved."
    ),
)
force_option = click.option(
    "--force", is_flag=True, help="Replace a file even if it is not an earlier output."
)
cluster_options = _all_of(
    click.option(
        "--cluster", metavar="threads|local|ADDRESS|PROFILE.toml", help="Where to compute."
    ),
    click.option("--workers", type=int, metavar="N", help="How many threads or workers to use."),
)
model_options = _all_of(
    click.option("--model", metavar="NAME", help="See `dask-al strategies`.  [default: auto]"),
    click.option(
        "--bandwidth",
        metavar="S",
        help="The kernel's width in scaled units: 0.3, one for each feature as [0.3,0.5], or a "
        "matrix as [[0.1,0],[0,0.2]].  [default: from the pool's spread]",
    ),
    click.option(
        "--share",
        metavar="CLASS=SHARE",
        multiple=True,
        help="The share of the pool that you know a class to have, as in bad=0.05.",
    ),
    click.option(
        "--set",
        "extra",
        multiple=True,
        metavar="KEY=VALUE",
        help="Any other setting, such as effort=5 or sample=1000. See docs/reference/settings.md.",
    ),
    cluster_options,
)
strategy_options = _all_of(
    click.option("--find", metavar="CLASS", help="Search: the rows that most likely have a class."),
    click.option("--strategy", metavar="NAME", help="See `dask-al strategies`.  [default: auto]"),
    click.option(
        "--lookahead",
        type=int,
        metavar="M",
        help="How many labels OPAL looks ahead.  [default: 40]",
    ),
    click.option("--full-pass", is_flag=True, help="Score every row, and not a working set."),
    click.option("--budget", hidden=True),  # refused with advice, like the setting of that name
    click.option(
        "--density", metavar="auto|exact|none", help="The density weight.  [default: auto]"
    ),
    click.option(
        "--seed", type=int, metavar="N", help="The seed for ties and samples.  [default: 0]"
    ),
    model_options,
)


def settings_from(extra: tuple[str, ...], **flags: Any) -> dict[str, Any]:
    from dask_al.core.settings import Settings
    from dask_al.query.learner import require_known

    settings = {name: value for name, value in flags.items() if value is not None}
    if not settings.get("full_pass", True):  # which must not override a stored one
        del settings["full_pass"]
    if "bandwidth" in settings:
        settings["bandwidth"] = _parsed(settings["bandwidth"])
    if shares := settings.pop("share", ()):
        settings["share"] = _shares(shares)
    for item in extra:
        key, equals, value = item.partition("=")
        key = key.strip().replace("-", "_")
        if not equals:
            raise InputError(f"Give a setting as KEY=VALUE, not {item!r}.")
        if key == "share" and value:
            settings[key] = settings.get(key, {}) | _shares([value])
            continue
        if key in settings:
            raise InputError(f"The setting {key!r} is given twice.")
        settings[key] = (value if key == "find" else _parsed(value)) if value else None
    # A bad setting is refused before a cluster starts.
    for name, value in Settings.of(settings).given.items():
        require_known(name, value)
    return settings


def _shares(items: Iterable[str]) -> dict[str, Any]:
    pairs = [item.rpartition("=")[::2] for item in items]
    if not all(name for name, _ in pairs):
        raise InputError("Give a share as CLASS=SHARE, such as bad=0.05 or bad=5%.")
    return {name: as_share(share) for name, share in pairs}


def _parsed(text: str) -> Any:
    """A number, a boolean or a list where the text is one, and otherwise the text."""
    is_json = text.lstrip().startswith("[") or re.fullmatch(r"-?\d+|true|false", text)
    try:
        return json.loads(text) if is_json else float(text)
    except ValueError:
        return text
