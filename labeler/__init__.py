"""The desktop app, and the only place with Qt."""
