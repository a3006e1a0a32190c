"""Samples to results: models, the training loop, metrics, reports, prediction and studies."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
