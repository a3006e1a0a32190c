from .demonstration import demo as demo
from .description import info as info
from .run_suggestions import predicted_labels as predicted_labels
