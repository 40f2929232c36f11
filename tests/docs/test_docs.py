"""The examples of the manual and of the docstrings run, and the manual's links resolve."""

import doctest
import importlib
import re
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from traceback import extract_tb
from urllib.parse import unquote, urlsplit

import pytest

import centroda
from cda_cases import run_python

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PACKAGE = Path(centroda.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]
OPTIONAL = {
    *("dask", "distributed", "matplotlib", "pandas", "polars", "pyarrow", "torch"),
    *("onnx", "onnxruntime", "shap", "skl2onnx", "skops"),
}

FENCE = re.compile(r"^( *)```(\S*)[^\n]*\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)\s]+)|(?:src|href)=\"([^\"]+)\"|^\[[^\]]+\]: +(\S+)", re.MULTILINE)


def python_blocks(text):
    """Each block's source, padded so that a traceback gives the page's line numbers."""
    for fence in FENCE.finditer(text):
        indent, language, source = fence.groups()
        if language == "python":
            padding = "\n" * text.count("\n", 0, fence.start(3))
            yield padding + re.sub(f"(?m)^{indent}", "", source)


def anchors(page):
    """The fragments that GitHub gives a page's headings."""
    found = []
    for heading in re.findall(r"(?m)^#+ +(.+)", FENCE.sub("", page.read_text(encoding="utf-8"))):
        found.append(re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-"))
    return {*found, *(f"{name}-{k}" for name in found for k in range(1, found.count(name)))}


def broken_links(page):
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", page.read_text(encoding="utf-8")))
    for link in ("".join(groups) for groups in LINK.findall(prose)):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (
            url.fragment and target.suffix == ".md" and unquote(url.fragment) not in anchors(target)
        ):
            yield link


@contextmanager
def skipped_without_extras():
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package in OPTIONAL and find_spec(package) is None:
            pytest.skip(f"needs {package}")
        raise
    except ImportError as error:
        if "skl2onnx" in Path(extract_tb(error.__traceback__)[-1].filename).parts:
            pytest.skip(f"skl2onnx fails to import beside this scikit-learn: {error}")
        raise


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working folder, and figures that open no window."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    if "matplotlib" in sys.modules:
        sys.modules["matplotlib"].use("agg")
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_python_blocks_of_a_page_run_in_order(page):
    namespace = {"__name__": "__main__"}
    with skipped_without_extras():
        for source in python_blocks(page.read_text(encoding="utf-8")):
            exec(compile(source, str(page), "exec"), namespace)


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples_print_what_they_show(name):
    runner = doctest.DebugRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    with skipped_without_extras():
        for docstring in doctest.DocTestFinder().find(importlib.import_module(name)):
            try:
                runner.run(docstring)
            except doctest.UnexpectedException as failure:
                raise failure.exc_info[1] from None
            except doctest.DocTestFailure as failure:
                example = failure.example
                pytest.fail(f"{docstring.name}: {example.source}{failure.got}is not {example.want}")
    assert runner.tries > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_relative_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_page_is_read_as_it_is_rendered(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n[a](#a-title) [b](#gone) ![c](gone.png) `f[0](x)` [d](https://example.org)\n"
        "```py\nf[0](y)\n```\n- item\n  ```python\n  x = 1\n  ```\n"
    )
    assert list(broken_links(page)) == ["#gone", "gone.png"]
    assert list(python_blocks(page.read_text())) == ["\n" * 7 + "x = 1\n"]


def test_the_tables_of_the_manual_are_the_recorded_results():
    code = """
        import sys
        sys.path.insert(0, sys.argv[1])
        from bench.pages import filled, pages
        texts = {str(page): page.read_text(encoding="utf-8") for page in pages()}
        print([name for name, text in texts.items() if filled(text) != text])
    """
    assert run_python(code, ROOT).stdout.strip() == "[]", "Run python -m bench.pages"


def test_each_table_stands_once_on_a_page_that_names_its_machines():
    blocks = [re.findall(r"<!-- measured: (\S+) -->", page.read_text("utf-8")) for page in PAGES]
    assert all("machines" in names for names in blocks if names)
    shown = [name for names in blocks for name in names if name != "machines"]
    recorded = {file.stem for file in ROOT.glob("bench/results/*.json")}
    assert sorted(shown) == sorted(recorded - {"peer-fits", "optimum-curves"})  # those are charts
