"""Raw text, through tiny networks that are built here."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

pytest.importorskip("torch", reason="needs the torch extra")

pytest.importorskip("transformers", reason="needs transformers")

import torch
import transformers

from centroda.torch import EpisodeSampler, FeatureExtractor, ProtoHead, evaluate, train

TEXTS = ["a b", "c", "d a c c b a", "b b d", "a", "c d a b"]
LIMIT = 12
ORACLES = {
    "mean": lambda tokens: tokens.mean(0),
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(0),
    "lasttoken": lambda tokens: tokens[-1],
    "weightedmean": lambda tokens: np.average(tokens, 0, np.arange(len(tokens)) + 1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(0) / len(tokens) ** 0.5,
}


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    (folder / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\nc\nd\n")
    return transformers.BertTokenizer.from_pretrained(folder)


@pytest.fixture
def bert():
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": LIMIT}
    config = transformers.BertConfig(
        vocab_size=9, num_hidden_layers=1, num_attention_heads=2, initializer_range=0.5, **sizes
    )
    return transformers.BertModel(config).eval()


def as_encoder(bert, folder, options, *later_steps):
    """The network, loaded from a folder in the layout of sentence-transformers."""
    bert.save_pretrained(folder)
    steps = [("Transformer", ""), ("Pooling", "pool"), *((step, step) for step in later_steps)]
    modules = [{"type": f"sentence_transformers.models.{a}", "path": b} for a, b in steps]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "pool").mkdir()
    (folder / "pool" / "config.json").write_text(json.dumps(options))
    return type(bert).from_pretrained(folder)


@torch.no_grad()
def one_by_one(network, tokenizer, mode, texts=TEXTS):
    results = [network(**tokenizer(text, return_tensors="pt")) for text in texts]
    if mode is None:
        return np.array([result.pooler_output[0].numpy() for result in results])
    return np.array([ORACLES[mode](result.last_hidden_state[0].numpy()) for result in results])


def features(network, tokenizer, texts=TEXTS, **options):
    return FeatureExtractor(network, preprocess=tokenizer, batch_size=4, **options).transform(texts)


@pytest.mark.parametrize("mode", [*ORACLES, None])
def test_padded_batches_give_each_texts_own_features(bert, tokenizer, mode):
    expected = one_by_one(bert, tokenizer, mode)
    assert_allclose(features(bert, tokenizer, pooling=mode), expected, atol=1e-5)


@pytest.mark.parametrize(
    "convert",
    [
        np.array,
        lambda texts: pd.Series(texts, index=range(len(texts), 0, -1)),
        lambda texts: pd.DataFrame({"text": texts}),
        lambda texts: [(text, 1) for text in texts],
        lambda texts: [{"text": text, "label": 1} for text in texts],
    ],
)
def test_texts_in_any_collection_get_the_mean_of_a_plain_network(bert, tokenizer, convert):
    expected = one_by_one(bert, tokenizer, "mean")
    assert_allclose(features(bert, tokenizer, convert(TEXTS)), expected, atol=1e-5)


def test_a_batch_is_padded_to_its_own_longest_text(bert, tokenizer):
    shapes = []
    bert.embeddings.register_forward_hook(lambda _, __, tokens: shapes.append(tokens.shape[:2]))
    features(bert, tokenizer)
    assert shapes == [(4, 8), (2, 3)]


def test_a_decoder_needs_no_padding_token(tokenizer):
    tokenizer = pickle.loads(pickle.dumps(tokenizer))
    tokenizer.pad_token, tokenizer.padding_side = None, "left"
    config = transformers.GPT2Config(vocab_size=9, n_embd=8, n_layer=1, n_head=2)
    decoder = transformers.GPT2Model(config).eval()
    expected = one_by_one(decoder, tokenizer, "lasttoken")
    assert_allclose(features(decoder, tokenizer, pooling="lasttoken"), expected, atol=1e-5)


def test_a_long_text_is_cut_with_a_warning(bert, tokenizer):
    with pytest.warns(UserWarning, match=f"1 of the 2 texts are cut to the {LIMIT} tokens"):
        cut = features(bert, tokenizer, ["", "a " * 10 + "b " * 50])
    assert_allclose(cut, one_by_one(bert, tokenizer, "mean", ["", "a " * 10]), atol=1e-5)


@pytest.mark.parametrize("options", [{"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}])
def test_an_encoder_is_pooled_as_its_folder_says(bert, tokenizer, tmp_path, options):
    encoder = as_encoder(bert, tmp_path, options, "Normalize")
    expected = one_by_one(bert, tokenizer, "cls")
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert_allclose(features(encoder, tokenizer), expected, atol=1e-5)
    assert_allclose(features(encoder, None, list(map(tokenizer, TEXTS))), expected, atol=1e-5)


def test_training_and_evaluation_see_the_same_pooling(bert, tokenizer, tmp_path):
    encoder, head, seen = as_encoder(bert, tmp_path, {"pooling_mode": "max"}), ProtoHead(), []
    encoder.train = lambda mode=True: encoder  # keeps dropout off
    head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].detach().flatten()))
    sampler, tokens = EpisodeSampler([0, 1] * 3, 2, 2, 1, n_episodes=1), list(map(tokenizer, TEXTS))
    evaluate(head, tokens, sampler, backbone=encoder)
    train(head, tokens, sampler, backbone=encoder)
    expected = one_by_one(bert, tokenizer, "max")[sampler[0][:4]].ravel()
    assert_allclose(torch.stack(seen), [expected] * 2, atol=1e-5)


@pytest.mark.filterwarnings("error:Could not find out")
def test_a_fitted_pickle_needs_no_folder(bert, tokenizer, tmp_path):
    encoder = as_encoder(bert, tmp_path / "encoder", {"pooling_mode": "max"})
    extractor = FeatureExtractor(encoder, preprocess=tokenizer)
    unfitted, fitted = pickle.dumps(extractor), pickle.dumps(extractor.fit(TEXTS))
    shutil.rmtree(tmp_path / "encoder")
    expected = one_by_one(bert, tokenizer, "max")
    assert_allclose(pickle.loads(fitted).transform(TEXTS), expected, atol=1e-5)
    with pytest.warns(UserWarning, match="Could not find out"):
        pickle.loads(unfitted).transform(TEXTS)


def test_a_pickle_without_the_new_options_keeps_its_features(bert, tokenizer, tmp_path):
    extractor = FeatureExtractor(as_encoder(bert, tmp_path, {"pooling_mode": "max"}))
    del extractor.pooling, extractor.read_images
    restored = pickle.loads(pickle.dumps(extractor)).transform(list(map(tokenizer, TEXTS)))
    assert_allclose(restored, one_by_one(bert, tokenizer, None), atol=1e-5)


def test_a_bad_text_or_pooling_is_explained(bert, tokenizer, tmp_path):
    projected = as_encoder(bert, tmp_path, {"pooling_mode": "mean"}, "Dense")
    for error, message, network, options in [
        (TypeError, "Row 1 is a float, nan", bert, {"texts": ["a", np.nan]}),
        (TypeError, "Row 0 is a bytes", bert, {"texts": [b"a"]}),
        (TypeError, "collection of rows", bert, {"texts": "a b"}),
        (ValueError, "pooling='first'", bert, {"pooling": "first"}),
        (ValueError, "joins tokens", bert, {"pooling": "mean", "output": "pooler_output"}),
        (ValueError, "Dense layers", projected, {}),
    ]:
        with pytest.raises(error, match=message):
            features(network, tokenizer, **options)


PAIRS = [["a b", "c c d"], ["a b", "d"], ["c", "b a d d"]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "convert",
    [list, lambda pair: (tuple(pair), 1), lambda pair: {"text": pair[0], "text_pair": pair[1]}],
)
def test_the_network_reads_both_texts_of_a_pair(bert, tokenizer, convert):
    tokens = [tokenizer(*pair, return_tensors="pt") for pair in PAIRS]
    expected = [bert(**pair).last_hidden_state[0].mean(0).detach() for pair in tokens]
    assert_allclose(features(bert, tokenizer, list(map(convert, PAIRS))), expected, atol=1e-5)


def test_a_long_pair_is_cut_with_a_warning(bert, tokenizer):
    with pytest.warns(UserWarning, match="the longest has 25"):
        cut = features(bert, tokenizer, [["a b", "c " * 20]])
    assert_allclose(cut, features(bert, tokenizer, [["a b", "c " * 7]]), atol=1e-5)


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_tuples_second_string_is_a_label_and_draws_a_warning(bert, tokenizer, is_wrapped):
    preprocess = (lambda text: tokenizer(text)) if is_wrapped else tokenizer
    with pytest.warns(UserWarning, match="taken for a label"):
        got = features(bert, preprocess, [(text, "a") for text in TEXTS], pooling="mean")
    assert_allclose(got, one_by_one(bert, tokenizer, "mean"), atol=1e-5)


LABELS = ["a", "b"] * 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize("y", [LABELS, pd.Series(LABELS), torch.tensor([7, 3] * 3)])
def test_a_tuples_label_draws_no_warning_where_the_labels_show_it(bert, tokenizer, is_wrapped, y):
    preprocess = (lambda text: tokenizer(text)) if is_wrapped else tokenizer
    extractor = FeatureExtractor(bert, preprocess=preprocess, pooling="mean")
    rows, sampler = list(zip(TEXTS, LABELS, strict=True)), EpisodeSampler(y, 2, 2, 1, n_episodes=1)
    evaluate(ProtoHead(), rows, sampler, backbone=extractor)
    expected = one_by_one(bert, tokenizer, "mean")
    assert_allclose(extractor.fit_transform(rows, y), expected, atol=1e-5)
    assert_allclose(extractor.transform([(TEXTS[0], "new")]), expected[:1], atol=1e-5)
    with pytest.warns(UserWarning, match="taken for a label"):
        extractor.fit(list(zip(TEXTS, TEXTS, strict=True)), y)


@pytest.mark.parametrize("y", [LABELS, np.array([7, 3] * 3)])
@pytest.mark.parametrize("convert", [list, lambda row: list(row)[::-1], lambda row: (row, 0)])
def test_pairs_that_hold_their_labels_are_refused(bert, tokenizer, convert, y):
    extractor = FeatureExtractor(bert, preprocess=tokenizer)
    rows = list(map(convert, zip(TEXTS, LABELS, strict=True)))
    with pytest.raises(ValueError, match="gives away its label"):
        extractor.fit_transform(rows, y)
    with pytest.raises(ValueError, match="gives away its label"):
        evaluate(ProtoHead(), rows, EpisodeSampler(y, 2, 2, 1, n_episodes=1), backbone=extractor)


@pytest.mark.parametrize("y", [[0, 1, 2], [0, 1, 1], [0, 0, 0]])
def test_other_pairs_are_fitted(bert, tokenizer, y):
    assert len(FeatureExtractor(bert, preprocess=tokenizer).fit_transform(PAIRS, y)) == len(PAIRS)


@pytest.mark.parametrize(
    "texts", [pd.DataFrame(PAIRS), [["a", None]], [["a"] * 3], ["a", PAIRS[0]]]
)
def test_what_may_not_be_pairs_is_refused(bert, tokenizer, texts):
    with pytest.raises(TypeError, match="pair"):
        features(bert, tokenizer, texts)


def tiny(kind, **options):
    """Any architecture, in the sizes of `bert`."""
    known = transformers.AutoConfig.for_model(kind)
    sizes = {
        9: ["vocab_size"],
        8: ["hidden_size", "intermediate_size", "d_ff", "encoder_ffn_dim", "decoder_ffn_dim"],
        1: ["num_hidden_layers", "num_decoder_layers", "decoder_layers"],
        2: ["num_attention_heads", "decoder_attention_heads", "decoder_start_token_id"],
        0: ["pad_token_id"],
        LIMIT: ["max_position_embeddings"],
    }
    chosen = {name: n for n, names in sizes.items() for name in names if hasattr(known, name)}
    config = transformers.AutoConfig.for_model(kind, **{**chosen, **options})
    return transformers.AutoModel.from_config(config).eval()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("xlm-roberta", {"pad_token_id": 1}),
        ("camembert", {"pad_token_id": 4}),
        ("mpnet", {}),
        ("esm", {"position_embedding_type": "absolute", "token_dropout": False}),
        ("bart", {}),
        ("nystromformer", {}),
    ],
)
def test_a_long_text_is_cut_to_the_most_that_the_network_takes(tokenizer, kind, options):
    network, lengths = tiny(kind, **options), []
    network.register_forward_pre_hook(
        lambda _, __, inputs: lengths.append(inputs["input_ids"].shape[1]), with_kwargs=True
    )
    with pytest.warns(UserWarning, match="are cut"):
        features(network, tokenizer, ["a " * 30])
    with pytest.raises((IndexError, RuntimeError)):
        network(input_ids=torch.full((1, lengths[-1] + 1), 5))


def joined():
    decoder = transformers.BertLMHeadModel(
        tiny("bert", is_decoder=True, add_cross_attention=True).config
    )
    return transformers.EncoderDecoderModel(encoder=tiny("bert"), decoder=decoder).eval()


@pytest.mark.parametrize(
    "build",
    [
        lambda: tiny("mt5"),
        lambda: tiny("pegasus"),
        lambda: transformers.T5ForConditionalGeneration(tiny("t5").config).eval(),
        joined,
    ],
)
def test_a_decoder_that_needs_inputs_is_left_out(tokenizer, build):
    network, start = build(), torch.tensor([[2]])
    results = [
        network(torch.tensor([x]), decoder_input_ids=start) for x in tokenizer(TEXTS).input_ids
    ]
    expected = [result.encoder_last_hidden_state[0].mean(0).detach() for result in results]
    assert_allclose(features(network, tokenizer), expected, atol=1e-5)


def test_a_decoder_that_has_or_makes_its_inputs_runs(tokenizer):
    bart, t5 = tiny("bart"), tiny("t5")
    assert_allclose(features(bart, tokenizer), one_by_one(bart, tokenizer, "mean"), atol=1e-5)
    row = {"input_ids": torch.tensor([[5, 6]]), "decoder_input_ids": torch.tensor([[7]])}
    expected = t5(**row).last_hidden_state[0].detach()
    assert_allclose(features(t5, None, [row]), expected, atol=1e-5)


def test_training_an_encoder_and_a_decoder_changes_the_encoder(tokenizer):
    network, sampler = tiny("t5"), EpisodeSampler([0, 1] * 3, 2, 2, 1, n_episodes=1)
    before = [
        part.block[0].layer[0].SelfAttention.v.weight for part in (network.encoder, network.decoder)
    ]
    copies = [weight.clone() for weight in before]
    train(ProtoHead(), list(map(tokenizer, TEXTS)), sampler, backbone=network)
    assert list(map(torch.equal, before, copies)) == [False, True]
