"""Other people's files to recordings."""

from .formats import FORMATS
from .importing import ImportReport, import_files
from .items import Imported, LeftOut
from .previews import Preview, preview

__all__ = ["FORMATS", "ImportReport", "Imported", "LeftOut", "Preview", "import_files", "preview"]
