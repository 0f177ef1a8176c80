"""A reference collection in one SQLite file: building, upkeep, listing and search."""

import lazy_loader

# The names are listed in __init__.pyi. A worker, which needs few of them, then starts sooner.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
