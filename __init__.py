"""Record, label, clean and learn from appliances' voltage and current.

The path is `record` or `import_files`, then `build`, then `export` or `train`, then `evaluate` and `predict`.
`Lab`, `Recording` and `SampleSet` open what is on disk. Each name is imported when it is first used.
"""

from typing import Any

import lazy_loader

_lazy_attribute, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version  # It takes longer to load than all the rest here.

        return version("nilmlab")
    return _lazy_attribute(name)
