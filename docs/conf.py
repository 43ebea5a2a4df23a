"""Sphinx builds the pages as a site: python make.py docs."""

project = html_title = "simstudy"
root_doc = "docs/contents"
include_patterns = ["docs/**", "results/README.md", "results/measurements/*", "CHANGELOG.md"]
extensions = ["myst_parser"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
html_theme = "furo"
