"""Answers as JSON holds them, and the comparison of recorded answers with today's."""

import math

import numpy as np
import pandas as pd
import xarray as xr


def plain(value):
    """The value as JSON would hold it, with six digits for each float."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("list")
    if isinstance(value, xr.Dataset):
        value = {name: variable.to_numpy() for name, variable in value.variables.items()}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if pd.isna(value):
        return None
    return float(f"{value:.6g}") if isinstance(value, float) else value


def differences(old, new, place=""):
    """Dictionaries may gain keys, and floats may differ by the rounding of 32 bits."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from differences(old[key], new.get(key, "(missing)"), f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif isinstance(old, float) and isinstance(new, float):
        if not math.isclose(old, new, rel_tol=1e-4, abs_tol=1e-6):
            yield f"{place}: was {old}, is {new}"
    elif old != new:
        yield f"{place}: was {old!r}, is {new!r}"


def assert_as_recorded(recorded, value):
    found = list(differences(recorded, plain(value)))
    assert not found, "\n".join([f"{len(found)} differences:", *found[:40]])
