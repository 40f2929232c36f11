"""The `centroda` command."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from centroda._cli.arguments import parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
        _report("error", str(error) or type(error).__name__)
        return 1
    except KeyboardInterrupt:
        _report("error", "Interrupted.")
        return 130
    return 0


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    _report("warning", str(message))


def _report(kind: str, message: str) -> None:
    print(f"centroda: {kind}: {' '.join(message.splitlines())}", file=sys.stderr)
