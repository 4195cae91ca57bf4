"""Automatic white balance for any camera. `__init__.pyi` lists the public names."""

import lazy_loader

__version__ = "0.3.0"

# Each is imported on first use, so that `import greycard` and `--help` do not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
