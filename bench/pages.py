"""Write the results in bench/results into the README and the manual."""

import re
from pathlib import Path

from bench.results import markdown, stored

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"(<!-- measured: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def block(name: str) -> str:
    record = stored(name)
    if not record["rows"]:
        return "No result is stored for this table. Its command prints one."
    table = markdown(record["columns"], ([key, *cells] for key, cells in record["rows"].items()))
    return f"{table}\n\nMeasured on {record['machine']}."


def filled(text: str) -> str:
    return BLOCK.sub(lambda match: f"{match[1]}\n{block(match[2])}\n\n{match[3]}", text)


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
