"""The models: how one is described and found, and nilmlab's own."""
