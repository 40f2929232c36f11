"""The commands and their options."""

from __future__ import annotations

import argparse
import ast
import io
import math
from typing import Any, NoReturn

import centroda
from centroda._cli import applying, fitting, inspecting
from centroda._cli.sources import FORMATS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"centroda: error: {message}. See {self.prog} --help.\n")


def parser() -> argparse.ArgumentParser:
    main = _Parser(prog="centroda", description="Train and apply centroid-based classifiers.")
    main.add_argument("--version", action="version", version=centroda.__version__)
    commands = main.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(run.__name__, help=purpose, description=purpose)
        added.set_defaults(run=run)
        if run is not fitting.fit:
            added.add_argument("model", metavar="MODEL", help="a model file")
        if run is not inspecting.inspect:
            _add_data(added)
        return added

    fit = command(fitting.fit, "train on DATA and write a model file")
    fit.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    _add_label(fit, "several train a model each, in one batch")
    fit.add_argument("--weight", metavar="NAME", help="the column of sample weights")
    fit.add_argument(
        "--categorical",
        action="append",
        default=[],
        metavar="NAME",
        help="a column of text or codes, which becomes a feature for each value; may be repeated",
    )
    fit.add_argument(
        "--fill-missing",
        action="store_true",
        help="take empty cells, NA and ? as their column's mean, or as a category of their own",
    )
    fit.add_argument("--estimator", choices=fitting.ESTIMATORS, default="cda")
    fit.add_argument("--weighting", choices=("distance", "margin"), help="of cda or kernel-cda")
    fit.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="any argument of the estimator, such as alpha=auto or n_jobs=2; may be repeated",
    )

    predict = command(applying.predict, "write a prediction for each row of DATA, as CSV")
    predict.add_argument(
        "--probabilities", action="store_true", help="add a column for each class's probability"
    )
    predict.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="NAME",
        help="copy a column, such as an identifier, to the predictions; may be repeated",
    )
    predict.add_argument(
        "--spreadsheet",
        action="store_true",
        help="escape labels that a spreadsheet would take for numbers, dates or formulas; "
        "leave it out if a program reads the output",
    )

    evaluate = command(applying.evaluate, "score the predictions against the labels in DATA")
    _add_label(evaluate, "one for each model; by default, those it was trained on")
    inspect = command(inspecting.inspect, "describe a model file")
    for reporting in (evaluate, inspect):
        reporting.add_argument("--json", action="store_true", help="write JSON")
    return main


def _add_label(command: argparse.ArgumentParser, several: str) -> None:
    command.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="NAME",
        help="a column, an array of an npz file, or a file of labels: FILE.npy, FILE.csv or "
        f"FILE.csv:COLUMN; {several}",
    )


def _add_data(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "data",
        metavar="DATA",
        help="a CSV, Parquet, npy, npz or svmlight file, a folder of Parquet files, or - for "
        "standard input",
    )
    command.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="NAME",
        help="a column, named as for --label, that says each row's group; every group has a model "
        "of its own; may be repeated; a model remembers these names; with "
        "--estimator logistic, small groups borrow from the rest",
    )
    group = command.add_argument_group("reading DATA")
    group.add_argument("--format", choices=FORMATS, help="by default, from the file's extension")
    group.add_argument(
        "--ignore", action="append", default=[], metavar="NAME", help="a column that is no feature"
    )
    group.add_argument("--decimal-comma", action="store_true", help="read 1,5 in CSV as 1.5")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether CSV has a row of column names; without one, a column's name is its position",
    )
    group.add_argument(
        "--separator",
        type=_separator,
        metavar="CHARACTER",
        help="between the cells of CSV, or the word tab; by default a comma, semicolon, tab or bar",
    )
    group.add_argument(
        "--encoding", type=_encoding, default="utf-8", help="of text, such as cp1252 or utf-16"
    )
    group.add_argument(
        "--first-index", type=int, choices=(0, 1), help="the first feature's index in svmlight"
    )


def _separator(text: str) -> str:
    text = {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)
    if len(text) != 1 or not text.isascii() or text in '"\r\n\0':
        raise argparse.ArgumentTypeError(f"{text!r} must be one ASCII character, and no quote")
    return text


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{name!r} is no encoding that Python knows") from None
    return name


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must have the form NAME=VALUE")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):  # a bare word
        return name, {"true": True, "false": False, "none": None, "inf": math.inf}.get(value, value)
