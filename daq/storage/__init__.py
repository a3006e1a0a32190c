"""The recording file: reading, writing, recovery, overviews and earlier labels."""
