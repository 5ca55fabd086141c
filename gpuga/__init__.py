"""Find the few SNPs that together predict disease, and say honestly whether they do."""

import lazy_loader

__version__ = "0.4.0"

# Each name in __init__.pyi is imported on first use, so a call loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
