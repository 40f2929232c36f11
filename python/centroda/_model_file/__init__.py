"""Saving and loading fitted estimators. docs/reference/model-format.md specifies the format."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from centroda._model_file.container import Entries, read_entries, write_entries
from centroda._model_file.estimators import read_estimator, write_estimator
from centroda._model_file.table import read_encoding, write_encoding
from centroda._model_file.values import Section
from centroda._tables.encoding import TableEncoding
from centroda._tables.pipelines import as_pipeline, of_features, parts_of


class Contents(NamedTuple):
    models: list[Any]
    label_names: list[str | None]  # the column that each model predicts, where it is known
    is_list: bool
    first_index: int | None = None  # of the svmlight file that they were trained on
    encoding: TableEncoding | None = None  # of the table that they were trained on


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a model file, which Python, C++ and the command line read.

    The file holds no pickle. It replaces an older file only once it is whole.

    Parameters
    ----------
    estimator : a fitted estimator of centroda, or a list of them as `fit_many` returns
        Also what `load` returns.
    path : str or path

    Raises
    ------
    TypeError
        For what cannot be stored: a callable kernel, a pipeline of your own, a subclass.
    ValueError
        If `load` would refuse the file, say since an attribute was given another shape.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from centroda import CDAClassifier, load, save
    >>> model = CDAClassifier().fit([[0], [1], [4], [5]], ["a", "a", "b", "b"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, pathlib.Path(folder, "model.cda"))
    ...     load(pathlib.Path(folder, "model.cda")).predict([[4.5]]).tolist()
    ['b']
    """
    is_list = isinstance(estimator, list | tuple)
    models = list(estimator) if is_list else [estimator]
    if not models:
        raise ValueError("The list of estimators is empty, so there is nothing to save.")
    models, label_names, encodings = map(list, zip(*map(parts_of, models), strict=True))
    if any(other != encodings[0] for other in encodings):
        raise ValueError("The models differ in how they encode a table. Save each alone.")
    write_contents(Contents(models, label_names, is_list, encoding=encodings[0]), path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model file. Nothing in it is run. Its checksum finds accidents, and is no signature.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    The fitted estimator that was saved, or the list of them. A model that the command line trained
    with `--categorical` or `--fill-missing`, or on a column of lists, is a scikit-learn `Pipeline`
    that ends in the estimator, and takes a pandas, Polars or Arrow frame with the columns of the
    training file. It needs the `cli` extra.

    Raises
    ------
    ValueError
        If the file is truncated, altered, of a newer format or no model file.
    """
    contents = read_contents(path)
    models = contents.models
    if contents.encoding is not None:
        pairs = zip(models, contents.label_names, strict=True)
        models = [as_pipeline(model, label_name, contents.encoding) for model, label_name in pairs]
    return models if contents.is_list else models[0]


def write_contents(contents: Contents, path: str | os.PathLike[str]) -> None:
    entries: Entries = {}
    if contents.is_list:
        Section(entries).put("n_models", len(contents.models), "i8")
    Section(entries).put("first_index", contents.first_index, "i8")
    layouts = set()
    for prefix, model, label_name in zip(
        _prefixes(entries, len(contents.models)), contents.models, contents.label_names, strict=True
    ):
        own: Entries = {}
        write_estimator(section := Section(own), model)
        section.put("label_name", label_name)
        if contents.encoding is not None:
            write_encoding(section, contents.encoding)
        # Reading a model costs as much as writing it, so those of one layout are tried once.
        layout = tuple([(name, array.dtype, array.shape) for name, array in own.items()])
        if layout not in layouts:
            layouts.add(layout)
            _check_readable(own)
        entries.update({prefix + name: array for name, array in own.items()})
    write_entries(entries, path)


def _check_readable(entries: Entries) -> None:
    try:
        _contents_of(entries)
    except ValueError as error:
        raise ValueError(
            f"Nothing was saved, since the model could not be loaded again: {error} Was one of its "
            "attributes changed after the fit?"
        ) from None


def read_contents(path: str | os.PathLike[str]) -> Contents:
    path = os.fspath(path)
    try:
        return _contents_of(read_entries(path))
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}") from None


def _contents_of(entries: Entries) -> Contents:
    is_list = "n_models" in entries
    n_models = Section(entries).scalar("n_models", "i8") if is_list else 1
    if not 1 <= n_models <= len(entries):
        raise ValueError(f"It has {len(entries)} entries, but claims {n_models} models.")
    sections = [Section(entries, prefix) for prefix in _prefixes(entries, n_models)]
    names = [s.scalar("label_name", "tx") if "label_name" in s else None for s in sections]
    first = Section(entries).scalar("first_index", "i8") if "first_index" in entries else None
    models = [read_estimator(section) for section in sections]
    encoding, *others = map(read_encoding, sections, map(of_features, models))
    if any(other != encoding for other in others):
        raise ValueError("Its models differ in their entries 'table.*'.")
    return Contents(models, names, is_list, first, encoding)


def _prefixes(entries: Entries, n_models: int) -> list[str]:
    return [f"{position}/" for position in range(n_models)] if "n_models" in entries else [""]
