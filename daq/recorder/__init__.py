"""The recorder: a process of its own, and the handle that starts and steers it."""
