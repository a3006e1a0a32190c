"""Other people's files to recordings."""

from .formats import FORMATS
from .importing import ImportReport, import_files
from .items import Imported, LeftOut
from .previews import Preview, preview
from .sheets import Row, read_sheet

__all__ = ["FORMATS", "ImportReport", "Imported", "LeftOut", "Preview", "Row", "import_files", "preview", "read_sheet"]
