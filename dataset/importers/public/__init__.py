"""One module for each public dataset."""
