from .demonstration import demo as demo
from .exporting import export as export
from .path_info import info as info
from .path_info import run_set_status as run_set_status
from .run_suggestions import predicted_labels as predicted_labels
