from contextlib import closing

from nilmlab.daq import open_source


def opened(rig):
    return closing(open_source(rig))


def next_samples(source):
    """Return the next block that has samples."""
    while not (block := source.read()).codes.size:
        pass
    return block
