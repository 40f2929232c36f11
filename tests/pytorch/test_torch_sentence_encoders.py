"""Sentence encoders give the features of SentenceTransformer.encode, however they are loaded.

The models are tiny and are built here, and the hub's cache is a folder that is filled here.
"""

import copy
import functools
import hashlib
import json
import pickle
import shutil
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytest.importorskip("torch", reason="needs the torch extra")
pytest.importorskip("sentence_transformers", reason="needs sentence-transformers")

import huggingface_hub
import torch
from sentence_transformers import SentenceTransformer
from transformers import AutoConfig, AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizer

from centroda.torch import EpisodeSampler, FeatureExtractor, ProtoHead, train

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NAME = "someone/encoder"
TEXTS = ["a b", "c", "d a c c b a", "b b d", "", "c d a b"]
PROMPTED = {"prompts": {"query": "q : ", "passage": "p p : "}, "default_prompt_name": "query"}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """The default cache, with the hub out of reach."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "default"))
    return tmp_path / "default"


def write(folder, mode, seed=0, *, inside="", include_prompt=True, text=None, **settings):
    """An encoder in the layout of sentence-transformers, whose weights follow from the seed."""
    torch.manual_seed(seed)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "initializer_range": 0.5}
    config = BertConfig(vocab_size=12, num_hidden_layers=1, num_attention_heads=2, **sizes)
    BertModel(config).save_pretrained(folder / inside)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdpq:"]
    (folder / inside / "vocab.txt").write_text("\n".join(words))
    BertTokenizer.from_pretrained(folder / inside).save_pretrained(folder / inside)
    steps = {"Transformer": inside, "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
    files = {
        "modules.json": [
            {"name": step, "path": path, "type": f"sentence_transformers.models.{step}"}
            for step, path in steps.items()
        ],
        "1_Pooling/config.json": {
            "embedding_dimension": 8,
            "pooling_mode": mode,
            "include_prompt": include_prompt,
        },
        f"./{inside}/sentence_bert_config.json": {"max_seq_length": 14, **(text or {})},
        "config_sentence_transformers.json": settings,
    }
    (folder / "1_Pooling").mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def snapshot(cache, revision):
    """The folder of this revision of NAME."""
    repository = cache / f"models--{NAME.replace('/', '--')}"
    commit = hashlib.sha1(revision.encode()).hexdigest()
    (repository / "refs").mkdir(parents=True, exist_ok=True)
    (repository / "refs" / revision).write_text(commit)
    return repository / "snapshots" / commit


def bare(source, has_vocabulary=True, **how):
    """An extractor of what transformers loads. A lone tokenizer.json leaves no path behind."""
    tokenizer = AutoTokenizer.from_pretrained(source, **how)
    if not has_vocabulary:
        tokenizer.init_kwargs["vocab_file"] = tokenizer.vocab_file = None
    return FeatureExtractor(AutoModel.from_pretrained(source, **how), preprocess=tokenizer)


@functools.lru_cache(1)
def oracle(folder):
    return SentenceTransformer(str(folder), device="cpu")


def check(extractor, folder, texts=TEXTS):
    expected = oracle(folder).encode(texts)
    assert_allclose(extractor.transform(texts), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("mode", "settings"),
    [
        ("mean", PROMPTED),
        ("mean", {"prompts": PROMPTED["prompts"], "include_prompt": False}),
        ("mean", {**PROMPTED, "include_prompt": False}),
        (["cls", "max", "weightedmean", "lasttoken"], {**PROMPTED, "include_prompt": False}),
        ("cls", {"truncate_dim": 5}),
        (["mean_sqrt_len_tokens", "max"], {**PROMPTED, "truncate_dim": 11}),
    ],
)
def test_prompts_and_truncation_are_those_of_encode(tmp_path, mode, settings):
    folder = write(tmp_path, mode, **settings)
    for extractor in bare(folder), FeatureExtractor(oracle(folder)):
        check(extractor, folder)
        check(extractor, folder, [["a b", "c d d"], ["a b", "a"]])
        with pytest.warns(UserWarning, match="1 of the 2 texts are cut to the 14 tokens"):
            check(extractor, folder, ["a", "b c " * 5 + "d d a"])


def test_settings_given_to_a_sentence_transformer_are_followed(tmp_path):
    folder = write(tmp_path / "stored", "mean", include_prompt=False, truncate_dim=3, **PROMPTED)
    given = SentenceTransformer(str(write(tmp_path / "plain", "mean")), truncate_dim=3, **PROMPTED)
    given.set_pooling_include_prompt(False)
    check(FeatureExtractor(given), folder)


def test_a_text_that_brings_a_prompt_gets_no_second_one(tmp_path):
    encoder = SentenceTransformer(str(write(tmp_path, "mean", include_prompt=False, **PROMPTED)))
    expected = [encoder.encode("a b", prompt_name=name) for name in ("query", "passage", "query")]
    got = bare(tmp_path).transform(["q : a b", "p p : a b", "a b"])
    assert_allclose(got, expected, atol=1e-5)


def test_tokens_cannot_be_given_the_prompt(tmp_path):
    extractor = bare(write(tmp_path, "mean", **PROMPTED))
    with pytest.warns(UserWarning, match="the prompt 'q : '"):
        FeatureExtractor(extractor.backbone).transform(list(map(extractor.preprocess, TEXTS)))


@pytest.mark.parametrize("has_vocabulary", [True, False])
@pytest.mark.parametrize("revision", ["main", "v2", "v3"])
def test_each_revision_has_its_own_pooling(cache, revision, has_vocabulary):
    for seed, (name, mode) in enumerate({"main": "mean", "v2": "cls", "v3": "max"}.items()):
        write(snapshot(cache, name), mode, seed)
    check(bare(NAME, has_vocabulary, revision=revision), snapshot(cache, revision))


@pytest.mark.parametrize("revision", ["main", "v2"])
def test_another_cache_is_read(cache, tmp_path, revision):
    write(snapshot(cache, "old"), "max", 3)
    write(snapshot(tmp_path / "mine", "main"), "cls", 1, truncate_dim=4)
    write(snapshot(tmp_path / "mine", "v2"), "lasttoken", 2, **PROMPTED)
    folder = snapshot(tmp_path / "mine", revision)
    check(bare(NAME, revision=revision, cache_dir=tmp_path / "mine"), folder)
    whole = SentenceTransformer(NAME, revision=revision, cache_folder=str(tmp_path / "mine"))
    check(FeatureExtractor(whole), folder)


@pytest.mark.parametrize("is_local", [True, False])
@pytest.mark.parametrize("subfolder", ["", "small", "a/b"])
def test_each_subfolder_has_its_own_pooling(cache, is_local, subfolder):
    top = snapshot(cache, "main")
    for seed, (name, mode) in enumerate({"": "mean", "small": "cls", "a/b": "max"}.items()):
        write(top / name, mode, seed)
    check(bare(top if is_local else NAME, False, subfolder=subfolder), top / subfolder)


def test_a_network_one_folder_down_is_pooled_as_the_folder_above_says(cache):
    top = write(snapshot(cache, "main"), "cls", inside="0_Transformer", **PROMPTED)
    for source in NAME, top:
        check(bare(source, subfolder="0_Transformer"), top)
    check(bare(top / "0_Transformer"), top)


def test_weights_are_recognised_in_a_narrower_type(tmp_path):
    write(tmp_path, "mean")
    write(tmp_path / "other", "mean", 1, truncate_dim=3)
    extractor = bare(tmp_path, False, subfolder="other")
    extractor.backbone.to(torch.bfloat16)
    assert extractor.transform(TEXTS).shape == (len(TEXTS), 3)


def tuned(extractor, step=1e-7):
    """By default so slightly that the features stay those of the folder."""
    with torch.no_grad():
        for weights in extractor.backbone.parameters():
            weights *= 1 + step
    return extractor


@pytest.mark.parametrize("inside", ["", "0_Transformer"])
@pytest.mark.parametrize("is_tuned", [True, False])
def test_a_checkpoint_inside_an_encoder_changes_nothing(tmp_path, inside, is_tuned):
    extractor = bare(write(tmp_path, "cls", inside=inside), False, subfolder=inside)
    (tuned(extractor) if is_tuned else extractor).backbone.save_pretrained(tmp_path / "runs" / "1")
    check(extractor, tmp_path)


@pytest.mark.parametrize("is_tuned", [True, False])
def test_another_network_without_settings_inside_an_encoder_draws_a_warning(tmp_path, is_tuned):
    write(tmp_path, "cls")
    (write(tmp_path / "plain", "mean", 1) / "modules.json").unlink()
    extractor = bare(tmp_path, subfolder="plain")
    with pytest.warns(UserWarning, match="no copy of"):
        (tuned(extractor) if is_tuned else extractor).transform(TEXTS)


def test_links_to_folders_are_followed(tmp_path):
    store, folder = write(tmp_path / "store", "mean"), write(tmp_path / "elsewhere", "cls", 1)
    try:
        for name, target in {"current": folder, "again": store, "up": tmp_path}.items():
            (store / name).symlink_to(target, target_is_directory=True)
    except OSError:
        pytest.skip("needs symbolic links")
    check(bare(store, False, subfolder="current"), folder)
    (store / "current").unlink()
    with pytest.warns(UserWarning, match="no copy of"):
        bare(store, False, subfolder="../elsewhere").transform(TEXTS)


@pytest.mark.parametrize("has_vocabulary", [True, False])
def test_weights_that_changed_in_memory_keep_their_revision_quietly(cache, has_vocabulary):
    write(snapshot(cache, "main"), "mean", truncate_dim=3)
    write(snapshot(cache, "v2"), "mean", 1, truncate_dim=5)
    for revision, width in ("main", 3), ("v2", 5):
        trained, rounded = (bare(NAME, has_vocabulary, revision=revision) for _ in range(2))
        rounded.backbone.half().float()
        for extractor in tuned(trained, 0.05), rounded:
            assert extractor.transform(TEXTS).shape[1] == width


@pytest.mark.parametrize("has_weights", [True, False])
def test_a_network_made_from_a_config_is_pooled_quietly(cache, has_weights):
    folder = write(snapshot(cache, "main"), "mean", 1, truncate_dim=3)
    if not has_weights:
        (folder / "model.safetensors").unlink()
    network = AutoModel.from_config(AutoConfig.from_pretrained(NAME))
    extractor = FeatureExtractor(network, preprocess=AutoTokenizer.from_pretrained(NAME))
    assert extractor.transform(TEXTS).shape[1] == 3


def test_a_near_relative_in_a_cache_that_cannot_be_found_draws_a_warning(cache, tmp_path):
    write(snapshot(cache, "main"), "mean")
    hidden = write(snapshot(tmp_path / "mine", "v2"), "cls")
    tuned(bare(NAME), 1e-3).backbone.save_pretrained(hidden)
    network = AutoModel.from_pretrained(NAME, revision="v2", cache_dir=tmp_path / "mine")
    with pytest.warns(UserWarning, match="no copy of"):
        bare(NAME).set_params(backbone=network).transform(TEXTS)


def test_a_cache_that_cannot_be_found_is_compared_with_the_hub(tmp_path, monkeypatch):
    main = write(snapshot(tmp_path / "mine", "main"), "cls")
    write(snapshot(tmp_path / "mine", "v2"), "max", 1)
    same, other = (
        bare(NAME, False, revision=r, cache_dir=tmp_path / "mine") for r in ("main", "v2")
    )
    hub = SimpleNamespace(open=lambda path, **_: (main / path.removeprefix(f"{NAME}/")).open("rb"))
    monkeypatch.setattr(huggingface_hub, "HfFileSystem", lambda: hub)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, file, **__: main / file)
    check(same, main)
    with pytest.warns(UserWarning, match="no copy of"):
        other.transform(TEXTS)


def test_a_default_prompt_of_none_is_no_prompt(tmp_path):
    folder = write(tmp_path, "mean", prompts={"query": None}, default_prompt_name="query")
    encoder = SentenceTransformer(str(folder))
    encoder.prompts["query"] = None
    for extractor in bare(folder), FeatureExtractor(encoder):
        check(extractor, folder)


def test_a_sentence_transformer_gets_no_labels_as_second_texts(tmp_path):
    with pytest.raises(ValueError, match="gives away its label"):
        FeatureExtractor(oracle(write(tmp_path, "mean"))).fit([["a", "b"], ["c", "d"]], ["b", "d"])


def test_revisions_with_equal_weights_are_told_apart_by_the_tokenizer_or_draw_a_warning(cache):
    main, other = write(snapshot(cache, "main"), "mean"), write(snapshot(cache, "v2"), "cls")
    check(bare(NAME, revision="v2"), other)
    with pytest.warns(UserWarning, match=f"may as well come from .*{other.name}"):
        check(bare(NAME, False, revision="v2"), main)


def test_revisions_that_agree_draw_no_warning(cache):
    for revision in "main", "v2":
        write(snapshot(cache, revision), "cls")
    check(bare(NAME, False), snapshot(cache, "main"))


def test_a_cache_that_cannot_be_found_draws_a_warning(cache, tmp_path):
    write(snapshot(tmp_path / "mine", "v2"), "cls", 1)
    with pytest.warns(UserWarning, match="Could not find out"):
        bare(NAME, False, revision="v2", cache_dir=tmp_path / "mine").transform(TEXTS)
    write(snapshot(cache, "main"), "mean")
    with pytest.warns(UserWarning, match="no copy of someone/encoder was found"):
        bare(NAME, False, revision="v2", cache_dir=tmp_path / "mine").transform(TEXTS)


def test_the_pooling_holds_when_only_the_prompts_are_out_of_reach(cache):
    folder = write(snapshot(cache, "main"), "cls")
    (folder / "config_sentence_transformers.json").unlink()
    with pytest.warns(UserWarning, match="has a default prompt"):
        check(bare(NAME), folder)


@pytest.mark.parametrize("has_model", [True, False])
def test_a_mirrors_404_means_no_file_if_the_mirror_has_the_model(cache, monkeypatch, has_model):
    folder = write(snapshot(cache, "main"), "cls")
    (folder / "config_sentence_transformers.json").unlink()
    extractor, answer = bare(NAME), OSError()
    answer.response = SimpleNamespace(status_code=404)

    def download(*_, **__):
        raise huggingface_hub.errors.LocalEntryNotFoundError("not cached") from answer

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "file_exists", lambda *_, **__: has_model)
    with nullcontext() if has_model else pytest.warns(UserWarning, match="Could not find out"):
        check(extractor, folder)


def test_what_only_sentence_transformers_applies_is_not_ignored(tmp_path):
    chat = write(tmp_path / "chat", "mean", text={"modality_config": {"message": {}}})
    with pytest.raises(ValueError, match=r"chat template.*SentenceTransformer"):
        bare(chat).transform(TEXTS)
    short = write(
        tmp_path / "short", "mean", text={"processing_kwargs": {"text": {"max_length": 3}}}
    )
    with pytest.warns(UserWarning, match="sets processing_kwargs"):
        bare(short).transform(TEXTS)


def test_a_resumed_run_finds_the_folder_that_it_started_from(tmp_path):
    write(tmp_path, "mean")
    write(tmp_path / "other", "cls", 1)

    def losses(n_episodes, checkpoint):
        extractor = bare(tmp_path, subfolder="other")
        tokens = list(map(extractor.preprocess, TEXTS))
        sampler = EpisodeSampler([0, 1] * 3, 2, 2, 1, n_episodes=n_episodes)
        how = {"backbone": extractor.backbone, "checkpoint": checkpoint}
        return train(ProtoHead(), tokens, sampler, **how).loss

    losses(1, tmp_path / "run.pt")
    assert losses(2, tmp_path / "run.pt") == losses(2, None)


def test_a_fitted_pickle_keeps_the_settings_that_it_was_fitted_with(tmp_path):
    new = write(tmp_path / "new", "cls", truncate_dim=4, **PROMPTED)
    fitted = bare(new).fit(TEXTS)
    expected, earlier = fitted.transform(TEXTS), copy.deepcopy(fitted)
    for name in "prompts", "include_prompt", "truncate_dim":  # which earlier releases did not keep
        del vars(earlier._found_pooling[1])[name]
    stored = pickle.dumps([fitted, earlier])
    shutil.rmtree(new)
    fitted, earlier = pickle.loads(stored)
    np.testing.assert_array_equal(fitted.transform(TEXTS), expected)
    check(earlier, write(tmp_path / "old", "cls"))


def test_an_unfitted_pickle_keeps_the_settings_that_its_release_read(tmp_path):
    new = write(tmp_path / "new", "cls", include_prompt=False, truncate_dim=4, **PROMPTED)
    extractor, earlier = bare(new), FeatureExtractor.__new__(FeatureExtractor)
    earlier.__setstate__(extractor.get_params(deep=False))  # all that earlier releases stored
    check(extractor, new)
    check(pickle.loads(pickle.dumps(extractor)), new)
    old = write(tmp_path / "old", "cls")
    labelled = [(text, "label") for text in TEXTS]
    assert_allclose(earlier.transform(labelled), oracle(old).encode(TEXTS), atol=1e-5)
    check(pickle.loads(pickle.dumps(earlier)), old)
    check(earlier.fit(TEXTS), new)


def test_the_default_device_does_not_reach_an_encoder_on_the_host(tmp_path):
    folder = write(tmp_path, "mean", include_prompt=False, **PROMPTED)
    extractors = bare(folder), FeatureExtractor(SentenceTransformer(str(folder), device="cpu"))
    with torch.device("meta"):
        first, second = (extractor.transform(TEXTS) for extractor in extractors)
    assert_allclose(first, second, atol=1e-5)


def test_cuda_as_the_default_device_gives_the_features_of_encode(cuda, tmp_path):
    folder = write(tmp_path, "mean", include_prompt=False, **PROMPTED)
    encoder = SentenceTransformer(str(folder), device="cpu")
    expected = encoder.encode(TEXTS)
    for extractor in bare(folder), FeatureExtractor(encoder):
        with cuda:
            got = extractor.set_params(device=cuda).transform(TEXTS)
        assert_allclose(got, expected, atol=1e-3)
