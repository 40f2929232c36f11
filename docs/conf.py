"""The site's settings. CONTRIBUTING.md says how to build it."""

import os
import sys
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import centroda

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS / "_extensions"))
# The examples run in their own folder, from which a relative path would not find the C++ programs.
os.environ.setdefault("CENTRODA_EXAMPLES", str(DOCS.parent / "build" / "examples"))
os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"  # or a page would show them as its output

project = "centroda"
author = copyright = "The centroda developers"
release = centroda.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
    "header_pages",
]
templates_path = ["_templates"]
exclude_patterns = ["_*"]

# The pages are also read on GitHub, so links use the anchors that it gives headings.
myst_heading_anchors = 4

html_theme = "furo"
html_title = f"centroda {release}"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_copy_source = False

# Docstrings put code between single backquotes, and values such as "auto" between plain quotes.
smartquotes = False
default_role = "literal"
autosummary_ignore_module_all = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
numpydoc_show_class_members = False
toc_object_entries = False  # they would take a fifth of the build, in copies of the sidebar

sphinx_gallery_conf = {
    "examples_dirs": "../examples/gallery",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "capture_repr": (),
}


def skip_foreign_member(
    app: Sphinx, what: str, name: str, member: Any, skip: bool, options: Any
) -> bool | None:
    """Leave out the methods that a class gets from scikit-learn, PyTorch or a tuple."""
    function = getattr(member, "fget", member)
    module = getattr(function, "__module__", None) or ""
    return None if module.startswith("centroda") else True


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", skip_foreign_member)
