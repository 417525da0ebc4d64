"""The SVG charts of docs/user/speed.md."""
