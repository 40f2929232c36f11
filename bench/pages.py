"""Write the results in bench/results into the README and the manual.

A block named `machines` says where the tables of its page were measured.
"""

import re
from pathlib import Path

from bench.results import markdown, stored

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"(<!-- measured: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(name: str) -> str:
    record = stored(name)
    if not record["rows"]:
        return "No result is stored for this table. Its command prints one."
    text = markdown(record["columns"], ([key, *cells] for key, cells in record["rows"].items()))
    return re.sub(r"(?<=\d) (?=([mµn]?s|MB)\b)", "\N{NO-BREAK SPACE}", text)


def machines(text: str) -> str:
    """Each machine of a page's tables once. If there are several, each has its sections' names."""
    sections: dict[str, dict[str, None]] = {}
    for match in BLOCK.finditer(text):
        if machine := stored(match[2]).get("machine"):
            heading = re.findall(r"(?m)^#+ (.+)", text[: match.start()])[-1]
            sections.setdefault(machine, {})[f'"{heading}"'] = None
    if len(sections) == 1:
        return f"Measured on {next(iter(sections))}."
    return "\n".join(
        f"- Measured on {machine}: {', '.join(headings)}." for machine, headings in sections.items()
    )


def filled(text: str) -> str:
    def fill(match: re.Match) -> str:
        content = machines(text) if match[2] == "machines" else table(match[2])
        return f"{match[1]}\n{content}\n\n{match[3]}"

    return BLOCK.sub(fill, text)


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def main() -> None:
    for page in pages():
        text = page.read_text(encoding="utf-8")
        if (new := filled(text)) != text:
            page.write_text(new, encoding="utf-8")
            print("wrote", page.relative_to(ROOT))


if __name__ == "__main__":
    main()
