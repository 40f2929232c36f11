"""centroda fit"""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from centroda import LFDA, CDAClassifier, KernelCDAClassifier, LFDProtoClassifier, fit_many
from centroda._cda_base import BaseCDA
from centroda._cli.arrays import SVMLIGHT_LABEL
from centroda._cli.sources import format_of, is_label_file, read_data
from centroda._labels import encode_labels
from centroda._model_file import Contents, write_contents

ESTIMATORS = {
    "cda": CDAClassifier,
    "kernel-cda": KernelCDAClassifier,
    "lfda": LFDA,
    "lfd-proto": LFDProtoClassifier,
}
_MOST_FRACTIONAL_CLASSES = 20


def fit(arguments: Namespace) -> None:
    estimator = _estimator(arguments)
    labels = _label_names(arguments)
    _check_output(Path(arguments.output), [arguments.data, *filter(is_label_file, labels)])
    weight = [] if arguments.weight is None else [arguments.weight]
    data = read_data(arguments, [*labels, *weight])
    if sparse.issparse(data.X) and not isinstance(estimator, BaseCDA):
        raise ValueError(
            f"{arguments.estimator} needs dense rows, but {arguments.data} is sparse. "
            "Use --estimator cda, or convert the file to npy."
        )
    weights = _weights(arguments.weight, data.labels.pop()) if weight else None

    # Columns may differ in type, so they train as places among their classes.
    classes, places = zip(
        *(_encoded(name, y, weights) for name, y in zip(labels, data.labels, strict=True)),
        strict=True,
    )
    if isinstance(estimator, BaseCDA):
        shown = clone(estimator).set_params(verbose=estimator.verbose or sys.stderr.isatty())
        models = fit_many(shown, data.X, np.column_stack(places), sample_weight=weights)
    else:
        models = [clone(estimator).fit(data.X, y) for y in places]
    for model, own_classes in zip(models, classes, strict=True):
        model.set_params(**estimator.get_params())
        if hasattr(model, "classes_"):
            model.classes_ = own_classes
        if data.feature_names is not None:
            model.feature_names_in_ = np.array(data.feature_names, dtype=object)

    names = [Path(name).stem if is_label_file(name) else name.strip() for name in labels]
    write_contents(Contents(models, [*names], len(models) > 1, data.first_index), arguments.output)
    n_rows, n_features = data.X.shape
    learnt = ", ".join(f"{name} ({len(c)} classes)" for name, c in zip(names, classes, strict=True))
    print(
        f"Wrote {arguments.output}: {learnt}, from {n_rows} rows of {n_features} features.",
        file=sys.stderr,
    )


def _estimator(arguments: Namespace) -> Any:
    estimator = ESTIMATORS[arguments.estimator]()
    settings = dict(arguments.set)
    if arguments.weighting is not None:
        settings["weighting"] = arguments.weighting
    if unknown := settings.keys() - estimator.get_params().keys():
        raise ValueError(
            f"{arguments.estimator} has no argument {min(unknown)!r}. "
            f"It has {', '.join(estimator.get_params())}."
        )
    if arguments.weight is not None and not isinstance(estimator, BaseCDA):
        raise ValueError(f"{arguments.estimator} takes no sample weights. Leave out --weight.")
    return estimator.set_params(**settings)


def _label_names(arguments: Namespace) -> list[str]:
    labels = arguments.label
    if not labels and format_of(arguments) == "svmlight":
        return [SVMLIGHT_LABEL]
    if not labels:
        raise ValueError("Name the column of labels with --label.")
    if len({*labels, arguments.weight}) <= len(labels):
        raise ValueError("--label and --weight name a column twice. Give each once.")
    return labels


def _check_output(output: Path, inputs: list[str]) -> None:
    """Before a long fit, rather than after it."""
    if not output.parent.is_dir() or output.is_dir():
        raise ValueError(f"-o {output} must name a file, in a folder that exists.")
    if any(output.resolve() == Path(path).resolve() for path in inputs):
        raise ValueError(f"-o {output} would overwrite the data. Choose another name.")


def _weights(name: str, values: NDArray[Any]) -> NDArray[np.float64]:
    for row, value in enumerate(values, 1):
        if not 0 <= _number(value) < np.inf:
            raise ValueError(
                f"Row {row}, column {name!r} holds {str(value)!r}. A weight is a number from 0 up, "
                "with a decimal point."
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
        numbers = np.array([_number(label) for label in classes])
        if np.isfinite(numbers).all() and (numbers % 1).any():
            raise ValueError(
                f"--label {name} holds {len(classes)} different numbers with fractions, as a "
                "measurement would. Name a column of classes."
            )
    return classes, places


def _number(value: Any) -> float:
    try:
        return float(value)
    except ValueError:
        return np.nan
