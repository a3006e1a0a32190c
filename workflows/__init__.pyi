from .demonstration import demo as demo
from .path_info import info as info
from .run_suggestions import predicted_labels as predicted_labels
