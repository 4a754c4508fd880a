"""The configuration of the documentation site, which `make docs` builds."""

import dask_al

project = "dask-al"
release = dask_al.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
html_theme = "furo"
html_show_copyright = False
smartquotes = False  # it would turn the two hyphens of a flag into a dash
myst_heading_anchors = 4  # so that links to headings work here as they do in the repository

default_role = "py:obj"
autodoc_default_options = {
    "members": True,
    "exclude-members": "set_score_request",
}  # scikit-learn's
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_use_ivar = True
napoleon_use_rtype = False
