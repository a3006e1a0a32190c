"""Finding recordings that are copies of others."""
