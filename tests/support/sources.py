"""Ways to see what an ingest made of a source."""

import tempfile
import tracemalloc

import pandas as pd
import xarray as xr

import dask_al


def stored(tmp_path, source, **options):
    """The new pool, as xarray reads it."""
    path = tempfile.mkdtemp(dir=tmp_path) + "/pool"
    dask_al.ingest(source, path, **{"scale": "none"} | options)
    return xr.open_zarr(path, consolidated=False, chunks=None)


def columns(tmp_path, source, **options):
    """Each feature's values, by its name."""
    pool = stored(tmp_path, source, **options)
    return pd.DataFrame(pool.features.values, columns=pool.feature.values.tolist()).to_dict("list")


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
