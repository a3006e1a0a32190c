"""The widgets that several pages share, and the theme."""
