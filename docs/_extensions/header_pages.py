"""A reference page for each public C++ and C header, through Doxygen and Breathe."""

import subprocess
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config

DOCS = Path(__file__).resolve().parents[1]
HEADERS = DOCS.parent / "cpp" / "include" / "centroda"
PAGES = DOCS / "reference" / "headers"

PAGE = """\
``{name}``
{underline}

.. doxygenfile:: {name}
"""


def write_pages(app: Sphinx, config: Config) -> None:
    PAGES.mkdir(exist_ok=True)
    subprocess.run(["doxygen", "Doxyfile"], cwd=DOCS, check=True)
    config.breathe_projects = {"centroda": str(PAGES / "xml")}
    config.breathe_default_project = "centroda"
    config.breathe_domain_by_extension = {"h": "c"}
    config.breathe_show_include = False
    # Breathe declares the namespace again on each header's page.
    config.suppress_warnings = [*config.suppress_warnings, "duplicate_declaration.cpp"]
    for header in HEADERS.glob("*.h*"):
        if header.name != "export.hpp":
            page = PAGE.format(name=header.name, underline="=" * (len(header.name) + 4))
            (PAGES / f"{header.stem}.rst").write_text(page, encoding="utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    app.setup_extension("breathe")
    app.connect("config-inited", write_pages)
    return {"parallel_read_safe": True}
