"""The recorder: a process of its own, and the handle that starts and steers it."""

from ..autolabel.prompt import Prompt
from .handle import Recorder, record
from .messages import Status

__all__ = ["Prompt", "Recorder", "Status", "record"]
