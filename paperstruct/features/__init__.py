"""Scan to signature: the usable area, its spectrum, its peaks, and the published features."""

import lazy_loader

# The names are listed in __init__.pyi. Work on stored signatures then starts without the recipe.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
