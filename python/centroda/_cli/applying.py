"""centroda predict and centroda evaluate"""

from __future__ import annotations

import copy
import csv
import json
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics import precision_recall_fscore_support
from tqdm.auto import tqdm

from centroda import LFDA, _core
from centroda._cli.arrays import SVMLIGHT_LABEL
from centroda._cli.groups import answer, key_columns
from centroda._cli.sources import format_of, read_data
from centroda._grouped.written_keys import places_of_rows
from centroda._inputs import as_matrix
from centroda._model_file import Contents, read_contents
from centroda._model_file.classes import label_text
from centroda._tables.encoding import encode, takes_sparse, warn_of_new_values
from centroda._tables.pipelines import of_features
from centroda._tables.request import Data, listing
from centroda._tables.spelling import places_among, value_of, value_of_label

_BLOCK_ROWS = 4096
_PLAIN_WORDS = re.compile(r"(?!(true|false)$)[^\W\d_]([^\W\d]|[ -])*", re.IGNORECASE)


def predict(arguments: Namespace) -> None:
    contents = _read_models(arguments.model)
    models, names = contents.models, _column_names(contents)
    if arguments.probabilities:
        _require_classifiers(contents, "--probabilities")
    data = _read_rows(arguments, [], contents)
    escape = _for_spreadsheet if arguments.spreadsheet else str

    header = [name.strip() for name in arguments.keep]
    for model, name in zip(models, names, strict=True):
        is_embedding = isinstance(model, LFDA)
        header += [f"{name}:{k}" for k in range(len(model.components_))] if is_embedding else [name]
    if arguments.probabilities:
        for model, name in zip(models, names, strict=True):
            header += [f"P({name}={label_text(label)})" for label in model.classes_]

    writer = csv.writer(sys.stdout, lineterminator="\n")
    for start, block in _blocks(data.X, quiet=sys.stdout.isatty()):
        kept = (column[start : start + block.shape[0]] for column in data.kept)
        columns: list[Any] = [[escape(label_text(cell)) for cell in column] for column in kept]
        for model, groups in zip(models, data.groups, strict=True):
            if isinstance(model, LFDA):
                columns += np.asarray(model.transform(block)).T.tolist()
            else:
                labels = answer(model, "predict", block, groups, start)
                columns.append([escape(label_text(label)) for label in labels])
        if arguments.probabilities:
            for model, groups in zip(models, data.groups, strict=True):
                columns += answer(model, "predict_proba", block, groups, start).T.tolist()
        if start == 0:
            sys.stdout.write("\N{BYTE ORDER MARK}" * arguments.spreadsheet)
            writer.writerow(name if name.startswith("P(") else escape(name) for name in header)
        writer.writerows(zip(*columns, strict=True))


def evaluate(arguments: Namespace) -> None:
    contents = _read_models(arguments.model)
    _require_classifiers(contents, "evaluate")
    stored = [SVMLIGHT_LABEL] if format_of(arguments) == "svmlight" else contents.label_names
    labels = arguments.label or [name for name in stored if name is not None]
    if len(labels) != len(contents.models):
        raise ValueError(
            f"Pass --label for each of the {len(contents.models)} model(s) in {arguments.model}."
        )
    data = _read_rows(arguments, labels, contents)
    reports = [
        _report(data.X, *each)
        for each in zip(labels, contents.models, data.labels, data.groups, strict=True)
    ]
    if arguments.json:
        print(json.dumps(reports, indent=2, ensure_ascii=False))
    else:
        print("\n\n".join(map(_as_text, reports)))


def _read_models(path: str) -> Contents:
    """A multi-label model counts as a model for each label, as if --label had been repeated."""
    contents = read_contents(path)
    models, names = [], []
    for model, name in zip(contents.models, contents.label_names, strict=True):
        own = _by_label(model) if getattr(model, "multi_label_", False) else [model]
        models += own
        names += [name] * len(own)
    return contents._replace(models=models, label_names=names)


def _by_label(model: Any) -> list[Any]:
    parts = [copy.copy(model) for _ in model.classes_]
    for label, part in enumerate(parts):
        part.multi_label_, part.classes_ = False, np.arange(2)
        part.coef_, part.intercept_ = model.coef_[[label]], model.intercept_[[label]]
    return parts


def _column_names(contents: Contents) -> list[str]:
    return [
        name or (f"label{position}" if len(contents.models) > 1 else "label")
        for position, name in enumerate(contents.label_names)
    ]


def _require_classifiers(contents: Contents, purpose: str) -> None:
    if any(isinstance(model, LFDA) for model in contents.models):
        raise ValueError(f"{purpose} needs a classifier, but LFDA is an embedding.")


def _read_rows(arguments: Namespace, labels: list[str], contents: Contents) -> Data:
    features = {
        (model.n_features_in_, *getattr(model, "feature_names_in_", ()))
        for model in map(of_features, contents.models)
    }
    if len(features) > 1:
        raise ValueError(f"The models in {arguments.model} differ in features. Save each alone.")
    data, _ = read_data(arguments, [*labels, *key_columns(arguments, contents)], contents)
    keys = data.labels[len(labels) :]
    groups = [
        places_of_rows(model._keys, keys, model._by_names) if keys else None
        for model in contents.models
    ]
    data = data._replace(labels=data.labels[: len(labels)], groups=groups)
    X = data.X
    if contents.encoding is not None and not contents.encoding.is_plain:
        warn_of_new_values(data, contents.encoding)
        X = encode(data, contents.encoding, all(map(takes_sparse, contents.models)))
    if sparse.issparse(X) and not all(map(takes_sparse, contents.models)):
        raise ValueError(
            f"The model in {arguments.model} needs dense rows, but {arguments.data} is sparse. "
            "Convert the file to npy."
        )
    for model in contents.models:  # the columns are now in its order
        vars(model).pop("feature_names_in_", None)
    X = as_matrix(X)
    _core.check_matrix(X)  # SciPy trusts the indices when it slices
    return data._replace(X=X)


def _blocks(X: Any, *, quiet: bool = False) -> Iterator[tuple[int, Any]]:
    """Blocks of rows, with a progress bar on a terminal. Bad values stop it before the first."""
    starts = range(0, X.shape[0], _BLOCK_ROWS)
    for start in starts if X.dtype.kind == "f" else ():
        block = X[start : start + _BLOCK_ROWS]
        if not np.isfinite(block.data if sparse.issparse(X) else block).all():
            cells = sparse.coo_array(block)
            bad = np.argmin(np.isfinite(cells.data))
            raise ValueError(
                f"X[{start + cells.row[bad]}, {cells.col[bad]}] is {cells.data[bad]}. "
                "Fill it in, or remove the row."
            )
    with tqdm(total=X.shape[0], unit="row", leave=False, disable=quiet or None) as bar:
        for start in starts:
            block = X[start : start + _BLOCK_ROWS]
            yield start, block
            bar.update(block.shape[0])


def _for_spreadsheet(text: str) -> str:
    return text if not text or _PLAIN_WORDS.fullmatch(text) else f"'{text}"


def _report(X: Any, name: str, model: Any, labels: NDArray[Any], groups: Any) -> dict[str, Any]:
    truth = _as_class_names(labels, model.classes_)
    known = {label_text(label) for label in model.classes_}
    present = sorted(set(truth))
    if unknown := [label for label in present if label not in known]:
        message = f"{name} holds {listing(unknown)}, but the model knows {listing(sorted(known))}."
        is_spelling = not set(map(value_of, unknown)).isdisjoint(map(value_of, known))
        message += " If they are the same classes, spell them alike." * is_spelling
        if unknown == present:
            raise ValueError(message + " Name the right column with --label." * (not is_spelling))
        warnings.warn(f"{message} Those rows count as errors.", stacklevel=1)
    predicted = [
        label_text(label)
        for start, block in _blocks(X)
        for label in answer(model, "predict", block, groups, start)
    ]
    precision, recall, f1, counts = precision_recall_fscore_support(
        truth, predicted, labels=present, zero_division=0
    )
    return {
        "label": name,
        "rows": len(truth),
        "accuracy": float(np.average(recall, weights=counts)),
        "balanced_accuracy": float(recall.mean()),
        "macro_f1": float(f1.mean()),
        "classes": {
            label: {"rows": int(counts[k]), "precision": precision[k], "recall": recall[k]}
            for k, label in enumerate(present)
        },
    }


def _as_class_names(labels: NDArray[Any], classes: NDArray[Any]) -> list[str]:
    """Labels as text, spelt as their classes are. 007 is 7 only if one side holds numbers."""
    known, texts = ([label_text(label) for label in side] for side in (classes, labels))
    are_text = all(isinstance(side[0], str | bytes) for side in (labels, classes))
    distinct = list(set(texts))
    places = places_among(distinct, known, value_of_label if are_text else value_of)
    names = {text: known[k] for text, k in zip(distinct, places, strict=True) if k >= 0}
    return [names.get(text, text) for text in texts]


def _as_text(report: dict[str, Any]) -> str:
    width = max(map(len, ["class", *report["classes"]]))
    lines = [f"label: {report['label']}", f"rows: {report['rows']}"]
    lines += [f"{key}: {report[key]:.4f}" for key in ("accuracy", "balanced_accuracy", "macro_f1")]
    lines.append(f"{'class':{width}}  {'rows':>9}  precision  recall")
    lines += [
        f"{label:{width}}  {one['rows']:9}  {one['precision']:9.4f}  {one['recall']:6.4f}"
        for label, one in report["classes"].items()
    ]
    return "\n".join(lines)
