"""Cost-sensitive active learning on pools larger than memory.

The names in `__all__` are the public interface. Other submodules are not.
"""

import lazy_loader

# The names are listed in __init__.pyi. Each is imported on first use, so that the command line
# starts without numba, Dask or Zarr.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
