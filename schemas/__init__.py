"""What is on disk: the models, their invariants, and how they are loaded and saved."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
