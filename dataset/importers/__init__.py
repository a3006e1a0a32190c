"""Other people's files to recordings."""

from .api import import_files
from .previews import Preview, preview
from .registry import FORMATS
from .report import ImportReport

__all__ = ["FORMATS", "ImportReport", "Preview", "import_files", "preview"]
