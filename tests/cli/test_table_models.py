"""A model of categories, missing values or lists opens in Python, and takes frames."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import centroda
from centroda._model_file.container import read_entries
from command_line_cases import FIT
from command_line_cases import run as run

pa = pytest.importorskip("pyarrow")
pl = pytest.importorskip("polars")
arrow_csv = pytest.importorskip("pyarrow.csv")

FIXTURES = Path(__file__).parents[1] / "fixtures"
CATEGORIES = {
    "zip": ["007", "012", "300"],
    "rooms": ["1", "2", "3", ""],
    "dose": ["0.50", "1.25", "2"],
    "member": ["TRUE", "FALSE", ""],
    "town": ["é", " Oslo", "?", ""],
    "seen": ["2024-03-01T09:30:00Z", "2024-03-02T10:00:00Z"],
}
ENCODE = (*(f"--categorical={name}" for name in CATEGORIES), "--fill-missing")
READERS = {
    "pandas": pd.read_csv,
    "nullable": lambda path: pd.read_csv(path, dtype_backend="numpy_nullable"),
    "categories": lambda path: pd.read_csv(path, dtype="category"),
    "objects": lambda path: pd.read_csv(path, parse_dates=["seen"]).astype(object),
    "index": lambda path: pd.read_csv(path, index_col=["zip", "shop"]),
    "polars": pl.read_csv,
    "arrow": arrow_csv.read_csv,
}


def customers(n=150):
    """Every cell as it is written."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(texts, n) for name, texts in CATEGORIES.items()})
    age = rng.normal(size=n).round(2)
    score = age + (frame["zip"] == "007") - (frame["member"] == "") + rng.normal(size=n)
    return frame.assign(
        age=np.where(rng.random(n) < 0.1, "", age.astype(str)),
        shop=rng.choice(["01", "02"], n),
        kind=np.array(["low", "mid", "high"])[np.digitize(score, [-0.5, 0.5])],
    )


def assert_predicts_as_the_command(run, models, frame, *arguments):
    """And gives the command's warnings, no more and no fewer."""
    _, *rows = run.rows("predict", "model", *arguments, "--probabilities")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        labels = np.column_stack([model.predict(frame) for model in models])
        odds = np.hstack([model.predict_proba(frame) for model in models])
    assert np.array(rows)[:, : len(models)].tolist() == labels.tolist()
    assert_allclose(np.array(rows)[:, len(models) :].astype(float), odds, rtol=1e-12)
    assert {f"centroda: warning: {one.message}" for one in caught} == {*run.messages.splitlines()}


@pytest.fixture
def fit(run):
    def fit(*options, frame=None):
        (customers() if frame is None else frame).to_csv("data.csv", index=False)
        run(*FIT, *options)
        return centroda.load("model")

    return fit


@pytest.mark.parametrize("by", [(), ("--by", "shop")], ids=["plain", "grouped"])
def test_every_reader_of_a_file_gives_the_commands_answers(run, fit, by):
    model = fit(*ENCODE, *by)
    new = customers().iloc[:40, ::-1].assign(note="free, text")
    new.loc[:2, ["town", "shop"]] = "Rome", "31"
    new.drop(columns="kind").to_csv("new.csv", index=False)
    for read in READERS.values():
        for path in ("data.csv", "new.csv"):
            assert_predicts_as_the_command(run, [model], read(path), path)
    assert "column 'town' holds 'Rome'" in run.messages


@pytest.mark.parametrize(
    "options",
    [
        ("--estimator", "logistic", "--label", "dose", "--by", "shop", "--by", "seen"),
        ("--estimator", "kernel-cda"),
        ("--estimator", "lfd-proto"),
        ("--label", "dose"),
    ],
)
def test_each_kind_is_saved_pickled_and_refitted_as_it_was(run, fit, options):
    encode = [option for option in ENCODE if option.partition("=")[2] not in options]
    loaded, frame = fit(*encode, *options), pd.read_csv("data.csv")
    models = loaded if "--label" in options else [loaded]
    assert_predicts_as_the_command(run, pickle.loads(pickle.dumps(models)), frame, "data.csv")
    centroda.save(loaded, "again")
    assert Path("again").read_bytes() == Path("model").read_bytes()
    refitted = clone(models[0]).fit(customers(), frame["kind"])
    assert_allclose(refitted.predict_proba(frame), models[0].predict_proba(frame), atol=1e-6)


def test_an_embedding_transforms_a_frame(run, fit):
    model = fit(*ENCODE, "--estimator", "lfda", "--set", "n_components=2")
    _, *rows = run.rows("predict", "model", "data.csv")
    assert_allclose(model.transform(pl.read_csv("data.csv")), np.array(rows, float), rtol=1e-12)


def test_a_clone_learns_what_scikit_learns_steps_do(run, fit):
    model = fit("--categorical=zip", "--fill-missing", frame=customers()[["zip", "age", "kind"]])
    frame = pd.read_csv("data.csv").query("zip != 12")
    steps = make_column_transformer((OneHotEncoder(), ["zip"]), (SimpleImputer(), ["age"]))
    oracle = make_pipeline(steps, centroda.CDAClassifier()).fit(frame, frame["kind"])
    refitted = clone(model).fit(frame, frame["kind"])
    assert refitted[0].get_feature_names_out().tolist() == ["zip=300", "zip=7", "age"]
    assert_allclose(refitted.predict_proba(frame), oracle.predict_proba(frame), atol=1e-6)
    centroda.save(refitted, "model")
    frame.to_csv("some.csv")
    assert_predicts_as_the_command(run, [refitted], frame, "some.csv")
    for other in (model, oracle[-1]):
        with pytest.raises(ValueError, match="Save each alone"):
            centroda.save([refitted, other], "both")
    with pytest.raises(ValueError, match="gives 3 features, but its estimator has 4"):
        centroda.save(make_pipeline(refitted[0], model[-1]), "mixed")
    assert not {"both", "mixed"} & {path.name for path in Path().iterdir()}


def test_many_categories_stay_sparse_beside_a_key(run, fit):
    codes = np.arange(1200) % 300
    frame = pd.DataFrame({"code": codes, "shop": np.arange(1200) // 600, "kind": codes % 2})
    model = fit("--categorical=code", "--by=shop", frame=frame)
    assert sparse.issparse(model[0].transform(frame).features)
    assert_predicts_as_the_command(run, [model], frame, "data.csv")


def test_columns_go_by_position_if_the_file_had_no_names(run):
    customers()[["kind", "shop", "zip", "age"]].to_csv("data.csv", index=False, header=False)
    run(*FIT[:3], "0", *FIT[4:], "--no-header", "--by=1", "--categorical=2", "--fill-missing")
    model = centroda.load("model")
    for frame in (pd.read_csv("data.csv", header=None), pl.read_csv("data.csv", has_header=False)):
        assert_predicts_as_the_command(run, [model], frame, "data.csv", "--no-header")
    assert model.n_features_in_ == 3
    assert not hasattr(model, "feature_names_in_")
    centroda.save(model, "again")
    assert Path("again").read_bytes() == Path("model").read_bytes()


def test_lists_and_mixed_objects_are_read_from_a_frame(run):
    frame = customers()[["kind"]].assign(
        vector=[*np.random.default_rng(0).normal(size=(150, 3))], size=["1", "2", "XL"] * 50
    )
    frame.to_parquet("data.parquet")
    run("fit", "data.parquet", *FIT[2:], "--categorical=size")
    mixed = frame.assign(size=[1, 2.0, "XL"] * 50, extra=[object()] * 150)
    for given in (mixed, pl.read_parquet("data.parquet")):
        assert_predicts_as_the_command(run, [centroda.load("model")], given, "data.parquet")


@pytest.mark.parametrize("option", ["--categorical=area", "--by=area"])
def test_what_a_reader_has_lost_is_pointed_out(run, fit, option):
    def trained_on(areas):
        frame = customers()[["age", "kind"]].assign(area=areas * 75)
        model = fit(option, "--fill-missing", frame=frame)
        return model, model.predict_proba(frame)

    model, expected = trained_on(["None", "EU"])
    with pytest.warns(UserWarning, match="counts as 'None'.*keep_default_na=False"):
        assert_allclose(model.predict_proba(pd.read_csv("data.csv")), expected)
    assert_allclose(model.predict_proba(pd.read_csv("data.csv", keep_default_na=False)), expected)
    model, expected = trained_on(["007", "7"])
    with pytest.warns(UserWarning, match="'007', '7' apart. Read the column as text"):
        model.predict(pd.read_csv("data.csv"))
    assert_allclose(model.predict_proba(pd.read_csv("data.csv", dtype={"area": str})), expected)


def with_vectors():
    vectors = np.random.default_rng(0).normal(size=(150, 3))
    frame = customers()[["shop", "kind"]].assign(x=vectors[:, 0], e=[*vectors[:, 1:]])
    frame.to_parquet("data.parquet")
    return frame, vectors


@pytest.mark.parametrize("shop", ["--ignore=shop", "--by=shop", "--categorical=shop"])
def test_a_model_of_lists_takes_the_frame_that_it_was_trained_on(run, shop):
    frame, _ = with_vectors()
    run("fit", "data.parquet", *FIT[2:], shop)
    model = centroda.load("model")
    assert {*model.feature_names_in_} == {"x", "e", *["shop"] * ("ignore" not in shop)}
    assert model.n_features_in_ == len(model.feature_names_in_)
    for given in (frame[model.feature_names_in_], pl.read_parquet("data.parquet")):
        assert_predicts_as_the_command(run, [model], given, "data.parquet")
    centroda.save(clone(model).fit(frame, frame["kind"]), "again")
    assert centroda.load("again").feature_names_in_.tolist() == model.feature_names_in_.tolist()
    centroda.save(model, "again")
    assert Path("again").read_bytes() == Path("model").read_bytes()
    assert ("table.columns" in read_entries("model")) == ("categorical" in shop)  # C++ refuses it
    with pytest.raises(ValueError, match=r"'e' has the type \w*string, but .* lists of 2 numbers"):
        model.predict(frame.assign(e="[1, 2]"))
    with pytest.raises(ValueError, match="neither a column 'e' of lists"):
        model.predict(frame.drop(columns="e"))


def test_a_model_of_lists_also_takes_plain_rows(run):
    frame, vectors = with_vectors()
    run("fit", "data.parquet", *FIT[2:], "--ignore=shop")
    model, flat = centroda.load("model"), pd.DataFrame(vectors, columns=["x", "e[0]", "e[1]"])
    np.save("rows.npy", vectors)
    for given in (vectors, flat, flat.assign(e=frame["e"])):
        assert_predicts_as_the_command(run, [model], given, "rows.npy")
    Path("rows.svm").write_text("0 1:1 3:2\n")
    assert_predicts_as_the_command(run, [model], sparse.csr_array([[1.0, 0, 2]]), "rows.svm")
    flat.assign(kind=frame["kind"]).to_csv("data.csv", index=False)
    run(*FIT)
    assert type(centroda.load("model")) is centroda.CDAClassifier


def test_keys_that_were_text_say_how_to_read_them(fit):
    model = fit("--by=shop", frame=customers()[["dose", "shop", "kind"]])
    with pytest.raises(ValueError, match=r"read_csv\(path, dtype=\{'shop': str\}\)"):
        model.predict(pd.read_csv("data.csv").drop(columns="kind"))
    model.predict(pd.read_csv("data.csv", dtype={"shop": str}).drop(columns="kind"))


@pytest.mark.parametrize("option", ["--categorical=area", "--by=area"])
def test_codes_that_lost_digits_or_became_nulls_are_pointed_out(run, fit, option):
    def trained_on(*areas):
        frame = customers()[["age", "kind"]].assign(area=areas * 75)
        model = fit(option, "--fill-missing", frame=frame)
        return model, model.predict_proba(frame), pd.read_csv("data.csv")

    def warnings_of(model, frame):
        with pytest.warns(UserWarning, match="area|groups") as caught:
            model.predict(frame)
        return " ".join(str(one.message) for one in caught)

    model, _, frame = trained_on("12345678901234567", "12345678901234568")
    model.predict(frame)
    assert "'12345678901234568' apart" in warnings_of(model, frame.astype({"area": float}))
    model, _, frame = trained_on("16777216", "16777217")
    assert "'16777217' apart" in warnings_of(model, frame.astype({"area": "f4"}))

    model, _, frame = trained_on("12345678901234568", "5")
    rounded = frame.assign(area=float(12345678901234567))  # a new code, rounded to a known one
    assert "too few digits" in warnings_of(model, rounded)
    rounded.to_csv("new.csv", index=False)
    run("predict", "model", "new.csv")
    assert "too few digits" in run.messages

    model, expected, _ = trained_on("null", "5")
    with pytest.warns(UserWarning, match="counts as 'null'.*PyArrow.*null_values"):
        assert_allclose(model.predict_proba(arrow_csv.read_csv("data.csv")), expected)
    kept = arrow_csv.ConvertOptions(null_values=[""])
    model.predict(arrow_csv.read_csv("data.csv", convert_options=kept))


@pytest.mark.parametrize("option", ["--categorical=area", "--by=area"])
def test_a_fraction_is_the_same_category_in_float32(run, option):
    wide = customers()[["age", "kind"]].assign(area=[0.1, 0.7] * 75)
    narrow = wide.astype({"area": "f4"})
    for trained, given in ((wide, narrow), (narrow, wide)):
        trained.to_parquet("data.parquet")
        given.to_parquet("new.parquet")
        run("fit", "data.parquet", *FIT[2:], option, "--fill-missing")
        for path in ("data.parquet", "new.parquet"):
            assert_predicts_as_the_command(run, [centroda.load("model")], given, path)
            assert not run.messages


def test_a_frame_that_does_not_fit_is_refused_in_pythons_terms(fit):
    frame = customers()[["zip", "dose", "shop", "kind"]]
    model = fit("--categorical=zip", "--by=shop", frame=frame)
    for bad, cause in (
        (frame[["shop"]], r"no column 'zip', only 'shop'\.$"),
        (frame.assign(dose="much"), r"Row 0, column 'dose' holds 'much', .* finite number\.$"),
        (frame.assign(zip=None), "Row 0, column 'zip' is empty"),
        (frame.mask(frame.index.to_series() == 5, axis=0), "Row 5, column 'shop' is empty"),
        (frame[:0], "no rows"),
    ):
        with pytest.raises(ValueError, match=cause):
            model.predict(bad)
    for other in (frame.to_numpy(), frame.iloc[0], pl.scan_csv("data.csv")):
        with pytest.raises(TypeError, match="takes a pandas or Polars DataFrame"):
            model.predict(other)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 made the pickle")
def test_stored_models_keep_their_answers():
    expected = json.loads((FIXTURES / "format-8" / "table.json").read_text(encoding="utf-8"))
    models = pickle.loads((FIXTURES / "format-8" / "table.pickle").read_bytes())
    found = [model.predict_proba(pd.DataFrame(expected["X"])) for model in models]
    assert_allclose(found, expected["probabilities"], atol=1e-9)
    older = centroda.load(FIXTURES / "command-line" / "format-2.cda")
    assert older.predict(pd.DataFrame({"port": ["S", "C", "S"], "age": [None, None, 1]}))[
        :2
    ].tolist() == ["a", "b"]
