"""Settings for Sphinx."""

project = "astro_massclass"
author = "The astro_massclass developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxarg.ext"]
exclude_patterns = ["_build"]
smartquotes_action = "qe"  # or the two hyphens of an option become a dash
default_role = "code"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
html_theme_options = {"page_width": "1100px"}
html_show_copyright = False
