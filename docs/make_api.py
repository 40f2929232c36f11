"""Write docs/api.md from the docstrings of the public names: python docs/make_api.py

It reads the source and imports none of it, so the page depends on no installed library.
"""

from __future__ import annotations

import ast
import copy
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

DOCS = Path(__file__).resolve().parent
SOURCE = DOCS.parent / "python"
MODULES = ("centroda", *(f"centroda.{m}" for m in ("gda", "metrics", "plot", "torch", "dask")))
LISTED_SECTIONS = ("Parameters", "Attributes", "Returns", "Yields", "Raises", "Warns")

Definition = ast.FunctionDef | ast.ClassDef


def file_of(module: str) -> Path | None:
    path = SOURCE.joinpath(*module.split("."))
    return next((p for p in (path / "__init__.py", path.with_suffix(".py")) if p.exists()), None)


def parse(module: str) -> ast.Module:
    return ast.parse(file_of(module).read_text(encoding="utf-8"))


def public_names(module: str) -> list[str]:
    for node in parse(module).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return [
                name for name in ast.literal_eval(node.value) if not file_of(f"{module}.{name}")
            ]
    raise LookupError(f"{module} has no __all__.")


def find(module: str, name: str) -> tuple[str, Definition] | None:
    """Follow a name's imports to the module that defines it; None if it is another package's."""
    for node in parse(module).body:
        if isinstance(node, Definition) and node.name == name:
            return module, node
        if isinstance(node, ast.ImportFrom) and any(alias.name == name for alias in node.names):
            package = file_of(module).relative_to(SOURCE).parts[: -node.level]
            origin = ".".join([*package, node.module or ""])
            return find(origin, name) if file_of(origin) else None
    return None


def methods(module: str, definition: ast.ClassDef) -> dict[str, ast.FunctionDef]:
    """A class's own, and those that it inherits within the package."""
    found = {}
    for base in reversed(definition.bases):
        if parent := find(module, ast.unparse(base)):
            found |= methods(*parent)
    return found | {n.name: n for n in definition.body if isinstance(n, ast.FunctionDef)}


def signature(name: str, function: ast.FunctionDef) -> str:
    if any(ast.unparse(decorator) == "property" for decorator in function.decorator_list):
        return name
    arguments = copy.deepcopy(function.args)
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"{name}({re.sub(r'^(self|cls)(, |$)', '', ast.unparse(arguments))})"


def prose(text: str) -> str:
    """reStructuredText's literals as Markdown's, with nothing else taken for markup."""
    blocks = []
    for block in text.split("\n\n"):
        if block.startswith(">>>"):
            block = f"```pycon\n{block}\n```"
        elif not block.startswith(" "):
            parts = re.split(r"(`[^`]*`)", block.replace("``", "`"))
            parts[::2] = [re.sub(r"([*<$])", r"\\\1", part) for part in parts[::2]]
            block = re.sub(r"::$", ":", "".join(parts))
        blocks.append(block)
    return "\n\n".join(blocks)


def entries(section: str) -> str:
    """A section's 'name : type' lines and their indented descriptions, as a list."""
    items = []
    for entry in re.split(r"\n+(?=\S)", section):
        head, _, description = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        item = f"`{name}`: {prose(kind)}" if kind else prose(name)
        if description:
            item += ". " + prose(" ".join(description.split()))
        items.append(f"- {item}")
    return "\n".join(items)


def docstring(definition: Definition | ast.Module) -> Iterator[str]:
    summary, *rest = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", ast.get_docstring(definition) or "")
    yield prose(summary)
    for title, section in zip(rest[::2], rest[1::2], strict=True):
        yield f"**{title}**"
        yield entries(section) if title in LISTED_SECTIONS else prose(section)


def describe(public_module: str, name: str) -> Iterator[str]:
    found = find(public_module, name)
    if found is None or not ast.get_docstring(found[1]):
        raise LookupError(f"{public_module}.{name} is no function or class with a docstring.")
    definition = found[1]
    members = methods(*found) if isinstance(definition, ast.ClassDef) else {"__init__": definition}
    yield f"### {name}"
    if "__init__" in members:
        call = signature(f"{public_module}.{name}", members["__init__"])
        yield f"```py\n{textwrap.fill(call, 100, subsequent_indent='    ')}\n```"
    yield from docstring(definition)
    for member, function in members.items():
        if not member.startswith("_") and ast.get_docstring(function):
            yield f"#### `{signature(f'{name}.{member}', function)}`"
            yield from docstring(function)


def page() -> str:
    names = {module: public_names(module) for module in MODULES if file_of(module)}
    blocks = ["# API reference", "Generated from the docstrings by `python docs/make_api.py`."]
    rows = ["| module | names |", "| --- | --- |"]
    seen = []  # GitHub numbers the anchors of repeated headings
    for module, members in names.items():
        anchors = [f"{n.lower()}-{seen.count(n)}".removesuffix("-0") for n in members]
        links = ", ".join(f"[`{n}`](#{anchor})" for n, anchor in zip(members, anchors, strict=True))
        seen += members
        rows.append(f"| [`{module}`](#{module.replace('.', '')}) | {links} |")
    blocks.append("\n".join(rows))
    for module, members in names.items():
        blocks += [f"## {module}", *docstring(parse(module))]
        for name in members:
            blocks += describe(module, name)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    (DOCS / "api.md").write_text(page(), encoding="utf-8")
