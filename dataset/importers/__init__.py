"""Other people's files to recordings."""

from .formats import FORMATS
from .importing import import_files
from .outcomes import ImportReport
from .previews import Preview, preview

__all__ = ["FORMATS", "ImportReport", "Preview", "import_files", "preview"]
