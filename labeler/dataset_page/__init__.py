"""The Dataset page: coverage, building, looking at samples, and exports."""
