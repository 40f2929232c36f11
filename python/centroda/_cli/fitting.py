"""centroda fit"""

from __future__ import annotations

import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from centroda import (
    LFDA,
    CDAClassifier,
    GroupedClassifier,
    KernelCDAClassifier,
    LFDProtoClassifier,
    LogisticCDAClassifier,
    fit_many,
)
from centroda._cli.arrays import SVMLIGHT_LABEL
from centroda._cli.sources import format_of, label_file, read_data
from centroda._grouped.written_keys import KeyedRows
from centroda._labels import encode_labels
from centroda._linear.base import LinearClassifier
from centroda._model_file import Contents, write_contents
from centroda._model_file.classes import label_text
from centroda._tables.encoding import encode, learn_encoding, takes_sparse
from centroda._tables.pipelines import of_features, with_feature_names
from centroda._tables.request import listing
from centroda._tables.spelling import MISSING_MARKS, positions_by, value_of

# Each says for itself whether it takes weights and sparse rows.
ESTIMATORS = {
    "cda": CDAClassifier,
    "logistic": LogisticCDAClassifier,
    "kernel-cda": KernelCDAClassifier,
    "lfda": LFDA,
    "lfd-proto": LFDProtoClassifier,
}
_MOST_FRACTIONAL_CLASSES = 20


def fit(arguments: Namespace) -> None:
    estimator = _estimator(arguments)
    labels = _label_names(arguments)
    columns = [*labels, *arguments.by, *([] if arguments.weight is None else [arguments.weight])]
    _check_output(Path(arguments.output), [arguments.data, *filter(None, map(label_file, columns))])
    data, names = read_data(arguments, columns)
    names, by = names[: len(labels)], names[len(labels) :][: len(arguments.by)]
    if sparse.issparse(data.X) and not takes_sparse(estimator):
        raise ValueError(
            f"{arguments.estimator} needs dense rows, but {arguments.data} is sparse. "
            "Use --estimator cda, or convert the file to npy."
        )
    weights = None if arguments.weight is None else _weights(arguments, data.labels.pop())
    targets = [_encoded(name, y, weights) for name, y in zip(labels, data.labels, strict=False)]

    X, feature_names, encoding = data.X, data.feature_names, None
    if arguments.categorical or arguments.fill_missing or data.lists:
        encoding = learn_encoding(data, arguments.fill_missing, weights)
        X = encode(data, encoding, takes_sparse(estimator))
        feature_names = feature_names and encoding.feature_names()

    with _in_the_commands_terms(estimator, names):
        named = [_named(*target) for target in targets]
        if by:
            pooling, keys = dict(arguments.set).get("pooling", "auto"), data.labels[len(labels) :]
            blank = GroupedClassifier(_with_a_bar(estimator), by, pooling=pooling)
            models = [clone(blank).fit(KeyedRows(X, keys), y, weights) for y in named]
        else:
            models = _train(estimator, X, named, weights)
    for model, name, (classes, places) in zip(models, labels, targets, strict=True):
        _warn_of_missing_marks(name, classes, places)
        inner = of_features(model).set_params(**estimator.get_params())
        if hasattr(model, "classes_"):
            model.classes_ = inner.classes_ = classes
    models = [with_feature_names(model, feature_names) for model in models]

    contents = Contents(models, [*names], len(models) > 1, data.first_index, encoding)
    write_contents(contents, arguments.output)
    learnt = ", ".join(
        f"{name} ({len(classes)} classes)"
        for name, (classes, _) in zip(names, targets, strict=True)
    )
    print(
        f"Wrote {arguments.output}: {learnt}, from {X.shape[0]} rows of {X.shape[1]} features"
        + (f" in {len(models[0].groups_)} groups." if by else "."),
        file=sys.stderr,
    )


def _train(
    estimator: Any, X: Any, targets: list[NDArray[Any]], weights: NDArray[np.float64] | None
) -> list[Any]:
    if isinstance(estimator, LinearClassifier):
        alike = len({y.dtype for y in targets}) == 1
        Y = np.column_stack(targets if alike else [y.astype(object) for y in targets])
        return fit_many(_with_a_bar(estimator), X, Y, sample_weight=weights)
    weighted = {} if weights is None else {"sample_weight": weights}
    return [clone(estimator).fit(X, y, **weighted) for y in targets]


def _with_a_bar(estimator: Any) -> Any:
    return clone(estimator).set_params(verbose=estimator.verbose or sys.stderr.isatty())


@contextmanager
def _in_the_commands_terms(estimator: Any, names: list[str]) -> Iterator[None]:
    """The estimators' errors and warnings speak of Python's arguments, and of the columns of Y."""
    setting = rf"\b([Pp]ass|[Uu]se|[Ss]et|[Tt]ry|or) (?=({'|'.join(estimator.get_params())})=)"

    def reworded(message: Any) -> str:
        text = re.sub(setting, r"\1 --set ", str(message))
        return re.sub(r"[Cc]olumn (\d+) of Y", lambda match: repr(names[int(match[1])]), text)

    show = warnings.showwarning
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *rest, **named: show(
            reworded(message), *rest, **named
        )
        try:
            yield
        except ValueError as error:
            raise ValueError(reworded(error)) from None


def _named(classes: NDArray[Any], places: NDArray[np.int32]) -> NDArray[Any]:
    """Labels to train on, so that a warning names a class as the file does."""
    return classes[places] if classes.dtype.kind in "biufUO" else places


def _estimator(arguments: Namespace) -> Any:
    estimator = ESTIMATORS[arguments.estimator]()
    settings = dict(arguments.set)
    if arguments.weighting is not None:
        settings["weighting"] = arguments.weighting
    if arguments.by:
        if arguments.estimator not in ("cda", "logistic"):
            raise ValueError(f"--by needs --estimator logistic or cda, not {arguments.estimator}.")
        settings.pop("pooling", None)
    if unknown := settings.keys() - estimator.get_params().keys():
        raise ValueError(
            f"{arguments.estimator} has no argument {min(unknown)!r}. "
            f"It has {', '.join(estimator.get_params())}."
        )
    if arguments.weight is not None and not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(f"{arguments.estimator} takes no sample weights. Leave out --weight.")
    return estimator.set_params(**settings)


def _label_names(arguments: Namespace) -> list[str]:
    labels = arguments.label
    if not labels and format_of(arguments) == "svmlight":
        return [SVMLIGHT_LABEL]
    if not labels:
        raise ValueError(
            "Name the column of labels with --label, or pass --format svmlight if the lines read "
            "LABEL INDEX:VALUE."
        )
    if len({*labels, *arguments.by, arguments.weight}) <= len(labels) + len(arguments.by):
        raise ValueError("--by, --label and --weight name a column twice. Give each once.")
    return labels


def _check_output(output: Path, inputs: list[str]) -> None:
    """Before a long fit, rather than after it."""
    if not output.parent.is_dir() or output.is_dir():
        raise ValueError(f"-o {output} must name a file, in a folder that exists.")
    if any(output.resolve() == Path(path).resolve() for path in inputs):
        raise ValueError(f"-o {output} would overwrite the data. Choose another name.")
    if any(Path(path).resolve() in output.resolve().parents for path in inputs):
        raise ValueError(f"-o {output} would pass for a part of the data. Choose another folder.")


def _weights(arguments: Namespace, values: NDArray[Any]) -> NDArray[np.float64]:
    name = arguments.weight
    if arguments.decimal_comma and values.dtype == object:
        values = np.array([text.replace(",", ".") for text in values], object)
    for row, value in enumerate(values, 1):
        if not 0 <= _number(value) < np.inf:
            raise ValueError(
                f"Row {row}, column {name!r} holds {str(value)!r}. A weight is a number from 0 up, "
                "with a decimal point, or a comma with --decimal-comma."
            )
    return values.astype(np.float64)


def _encoded(
    name: str, labels: NDArray[Any], weights: NDArray[np.float64] | None
) -> tuple[NDArray[Any], NDArray[np.int32]]:
    try:
        if not labels.size or (weights is not None and not weights.any()):
            raise ValueError("There are no rows, or none with a weight above 0.")
        classes, places = encode_labels(labels, weights)
    except ValueError as error:
        raise ValueError(f"--label {name}: {error}") from None
    if classes.dtype == object and len(classes) > _MOST_FRACTIONAL_CLASSES:
        numbers = np.array([_number(label.replace(",", ".")) for label in classes])
        if np.isfinite(numbers).all() and (numbers % 1).any():
            raise ValueError(
                f"--label {name} holds {len(classes)} different numbers with fractions, as a "
                "measurement would. Name a column of classes."
            )
    if classes.dtype == object:
        _warn_of_like_classes(name, classes)
    return classes, places


def _warn_of_missing_marks(name: str, classes: NDArray[Any], places: NDArray[np.int32]) -> None:
    texts = [label_text(label) for label in classes]
    if marks := [place for place, text in enumerate(texts) if text in MISSING_MARKS]:
        warnings.warn(
            f"--label {name} holds {listing([texts[place] for place in marks])} in "
            f"{np.isin(places, marks).sum()} row(s), which is learnt as a class. If it marks a "
            "missing label, remove those rows.",
            stacklevel=1,
        )


def _warn_of_like_classes(name: str, classes: NDArray[Any]) -> None:
    alike = positions_by(lambda label: value_of(label.casefold()), classes).values()
    if spellings := next((group for group in alike if len(group) > 1), None):
        warnings.warn(
            f"--label {name} holds {listing(classes[spellings].tolist())}, which are different "
            "classes. If they are one, spell them alike.",
            stacklevel=1,
        )


def _number(value: Any) -> float:
    try:
        return float(value)
    except ValueError:
        return np.nan
