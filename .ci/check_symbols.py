"""Check that a shared library exports the public API and no more: check_symbols.py LIBRARY"""

import re
import subprocess
import sys
from pathlib import Path

HEADERS = Path(__file__).resolve().parents[1] / "cpp/include/centroda"
FUNCTION = re.compile(r"CENTRODA_EXPORT\s[^;(#]*?(operator=|~?\w+)\(")
EXCEPTION = re.compile(r"class CENTRODA_EXCEPTION (\w+)")


def symbols(library: str, *options: str) -> set[str]:
    command = ["nm", "--defined-only", "--demangle", "--format=just-symbols", *options, library]
    return set(subprocess.check_output(command, text=True).splitlines())


def last_name(symbol: str) -> str:
    """A function's name without its scope, or the class of a type's record."""
    return re.split(r"[(\[]", symbol)[0].rpartition("::")[2]


def faults(library: str) -> list[str]:
    text = "".join(path.read_text(encoding="utf-8") for path in HEADERS.rglob("*.h*"))
    functions, exceptions = set(FUNCTION.findall(text)), set(EXCEPTION.findall(text))
    exported = symbols(library, "--dynamic")
    print(f"{library} exports {len(exported)} symbols")
    # An exception's constructors and destructors are public too.
    allowed = functions | exceptions | {f"~{name}" for name in exceptions}
    needed = (functions | exceptions) - {"__attribute__", "__declspec", "system_lapack"}
    return [
        *(f"Private, but exported: {s}" for s in exported if last_name(s) not in allowed),
        *(f"Public, but not exported: {name}" for name in needed - set(map(last_name, exported))),
        *(f"In a host's namespace: {s}" for s in symbols(library) if re.search(r"\bEigen::", s)),
    ]


if __name__ == "__main__":
    sys.exit("\n".join(sorted(faults(sys.argv[1]))) or None)
