"""The recorder: a process of its own, and the handle that starts and steers it."""

from .handle import Recorder, record
from .messages import Prompt, Status

__all__ = ["Prompt", "Recorder", "Status", "record"]
