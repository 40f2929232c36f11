"""Real data sets, from packages and from their authors' public files.

Downloads and embeddings are kept in build/data. docs/benchmarks/index.md credits the authors.
"""

import csv
import gzip
import hashlib
import json
from pathlib import Path
from urllib.request import urlretrieve

import numpy as np
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split

from bench.isolation import in_child

CACHE = Path(__file__).resolve().parents[2] / "build" / "data"
DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")  # the package dataset-fashion-mnist
GITHUB = "https://raw.githubusercontent.com"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def bundled(name: str) -> tuple:
    """A set that comes with scikit-learn, with a stratified quarter for testing."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X.astype(np.float32), y, stratify=y, random_state=0)
    return X, y, X_test, y_test


def fashion_mnist() -> tuple:
    def read(name: str, header_bytes: int) -> np.ndarray:
        file = DEBIAN_FASHION / name
        if not file.exists():
            file = downloaded(f"zalandoresearch/fashion-mnist/master/data/fashion/{name}")
        return np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header_bytes)

    def part(name: str) -> tuple:
        X = read(f"{name}-images-idx3-ubyte.gz", 16).reshape(-1, 28 * 28) / np.float32(255)
        return X, read(f"{name}-labels-idx1-ubyte.gz", 8).astype(np.int64)

    return *part("train"), *part("t10k")


def newsgroups20() -> tuple:
    """tf-idf of the words that are in three training documents or more."""
    try:
        train, test = (datasets.fetch_20newsgroups(subset=part) for part in ("train", "test"))
    except OSError as error:
        raise SystemExit(f"scikit-learn could not download 20 Newsgroups: {error}") from None
    words = TfidfVectorizer(min_df=3, sublinear_tf=True, dtype=np.float32)
    X, X_test = words.fit_transform(train.data), words.transform(test.data)
    return X.sorted_indices(), train.target, X_test.sorted_indices(), test.target


def banking77() -> tuple:
    def read(part: str) -> list[list[str]]:
        file = downloaded(f"PolyAI-LDN/task-specific-datasets/master/banking_data/{part}.csv")
        with file.open(encoding="utf-8", newline="") as stream:
            return [[row["text"], row["category"]] for row in csv.DictReader(stream)]

    return embedded_split(read("train"), read("test"))


def clinc150() -> tuple:
    parts = clinc150_parts()
    return embedded_split(parts["train"], parts["test"])


def clinc150_unknown() -> np.ndarray:
    """The test rows that belong to none of the classes."""
    return embedded([text for text, _ in clinc150_parts()["oos_test"]])


def clinc150_parts() -> dict[str, list[list[str]]]:
    return json.loads(downloaded("clinc/oos-eval/master/data/data_full.json").read_bytes())


def embedded_split(train: list[list[str]], test: list[list[str]]) -> tuple:
    """From pairs of a text and its class."""
    texts, classes = zip(*train, *test, strict=True)
    X, y, n = embedded(list(texts)), np.unique(classes, return_inverse=True)[1], len(train)
    return X[:n], y[:n], X[n:], y[n:]


def embedded(texts: list[str]) -> np.ndarray:
    """Vectors of unit length, rounded to float16 as embeddings are usually stored."""

    def encode() -> np.ndarray:
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(ENCODER)
        return model.encode(texts, normalize_embeddings=True, show_progress_bar=True)

    file = CACHE / f"{hashlib.sha256(json.dumps([ENCODER, texts]).encode()).hexdigest()[:16]}.npy"
    if not file.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(file, in_child(encode).astype(np.float16))
    return np.load(file).astype(np.float32)


def downloaded(path: str) -> Path:
    """A file of a GitHub repository, given as owner/repository/branch/file."""
    file = CACHE / path
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            Path(urlretrieve(f"{GITHUB}/{path}", file.with_suffix(".part"))[0]).rename(file)
        except OSError as error:
            raise SystemExit(f"{GITHUB}/{path}: {error}. Put a copy at {file}.") from None
    return file
