"""One module for each general file format."""
