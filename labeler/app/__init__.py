"""The main window, the open lab and background jobs."""
