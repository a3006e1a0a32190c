from .demonstration import demo as demo
from .description import info as info
