"""Other people's files to recordings."""
