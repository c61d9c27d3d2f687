"""The manual as a site: `sphinx-build --fail-on-warning docs site`. It fetches nothing."""

import sys

import tiekit

# Users reach these as attributes of tiekit, and autodoc imports by name.
sys.modules["tiekit.constraints"] = tiekit.constraints
sys.modules["tiekit.references"] = tiekit.references

project = "tiekit"
release = tiekit.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = f"tiekit {release}"
html_show_copyright = False
html_copy_source = False

myst_heading_anchors = 3
smartquotes = False
default_role = "code"  # docstrings mark code with single backticks
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

autodoc_inherit_docstrings = False  # or a result's `plot` would get the DataFrame's
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    # What the package's own modules ask of one another.
    "exclude-members": (
        "align_covariate,align_pairs,among,between,clock,columns,convert,define,definitions,"
        "difference,example,mixture,noun,of,places,restored,shown,space,stored"
    ),
}
