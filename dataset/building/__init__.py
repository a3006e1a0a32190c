"""The stages of a build, and the `windows` and `events` kinds."""
