"""Parsers of a column's cells, which refuse to guess."""

import lazy_loader

# They need Arrow, and the kinds of column must import without it for a quick start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
