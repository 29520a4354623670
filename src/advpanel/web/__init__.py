"""The panel as a local page, for people who do not live in a terminal."""
