import numpy as np
import pytest
import scipy.linalg
from scipy.special import log_softmax, softmax

pytest.importorskip("torch", reason="needs the torch extra")

import torch
from torch.testing import assert_close

from centroda.torch import LFDHead, ProtoHead, TapNetHead

N_FEATURES = 12
HEADS = {
    "proto": lambda **options: ProtoHead(**options),
    "proto-normalized": lambda **options: ProtoHead(normalize=True, **options),
    "lfd": lambda **options: LFDHead(**options),
    "lfd-normalized": lambda **options: LFDHead(normalize=True, **options),
    "proto-length": lambda **options: ProtoHead(normalize="length", **options),
    "lfd-length": lambda **options: LFDHead(normalize="length", shrinkage="auto", **options),
    "lfd-standardized": lambda **options: LFDHead(standardize="auto", **options),
    "lfd-local": lambda **options: LFDHead(prototypes="local", n_neighbors=2, **options),
    "lfd-width": lambda **options: LFDHead(affinity=0.05, **options),
    "lfd-truncated": lambda **options: LFDHead(4, **options),
    "fda": lambda **options: LFDHead(affinity="uniform", **options),
    "tapnet": lambda **options: TapNetHead(N_FEATURES, 6, **options),
}
every_head = pytest.mark.parametrize("name", HEADS)


def episode(shots=(4, 1, 9), n_features=N_FEATURES, seed=0):
    """Shuffled support rows with uneven shots, labels with gaps, and seven queries."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(shots)), shots))
    scales = rng.uniform(0.3, 3, n_features)
    support = rng.normal(size=(len(shots), n_features))[labels]
    support += scales * rng.normal(size=support.shape)
    query = scales * rng.normal(size=(7, n_features))
    return torch.tensor(support + 2), torch.tensor(10 * labels - 3), torch.tensor(query + 2)


def naive_lfd(
    X, y, queries, n_components=None, n_neighbors=7, affinity="local", shrinkage=0.5, **options
):
    """Log-probabilities from the double sums and the M x M generalised eigenproblem."""
    if options.get("standardize"):
        X, queries = X / X.std(0), queries / X.std(0)
    if options.get("normalize"):
        origin = 0 if options["normalize"] == "length" else X.mean(0)
        moved = X - origin, queries - origin
        X, queries = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in moved)
    X, queries = X - X.mean(0), queries - X.mean(0)
    (n, m), classes = X.shape, np.unique(y)
    mean_length = (X**2).sum(1).mean()
    d2 = ((X[:, None] - X) ** 2).sum(2)
    ordered = [np.sort(d2[i, y == y[i]]) for i in range(n)]
    scale = np.sqrt([row[min(n_neighbors, len(row) - 1)] + 1e-6 * mean_length for row in ordered])
    within, between = np.zeros((2, m, m))
    for i, j in np.ndindex(n, n):
        outer = np.outer(X[i] - X[j], X[i] - X[j]) / 2
        if y[i] == y[j]:
            gamma = {"local": 1 / (scale[i] * scale[j]), "uniform": 0}.get(affinity, affinity)
            within += np.exp(-gamma * d2[i, j]) / (y == y[i]).sum() * outer
            between += np.exp(-gamma * d2[i, j]) * (1 / n - 1 / (y == y[i]).sum()) * outer
        else:
            between += outer / n
    rho = shrinkage * np.trace(within) / max(n - len(classes), 1) + 1e-6 * mean_length
    basis = scipy.linalg.eigh(between, np.eye(m) + within / rho)[1][:, ::-1][:, :n_components]

    bandwidth = np.inf
    if options.get("prototypes") == "local":
        pairs = (y[:, None] == y) & ~np.eye(n, dtype=bool)
        bandwidth = 0.5 * max(d2[pairs].mean(), 0.05 * mean_length)
    logits = np.empty((len(queries), len(classes)))
    for q, c in np.ndindex(logits.shape):
        rows = X[y == classes[c]]
        prototype = softmax(-((rows - queries[q]) ** 2).sum(1) / bandwidth) @ rows
        logits[q, c] = -(((queries[q] - prototype) @ basis) ** 2).sum()
    return log_softmax(logits, 1)


@pytest.mark.parametrize("n_features", [5, 30])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_neighbors": 2},
        {"affinity": "uniform"},
        {"affinity": 0.02},
        {"shrinkage": 0},
        {"n_components": 1},
        {"n_components": 4, "n_neighbors": 2},
        {"prototypes": "local"},
        {"prototypes": "local", "n_components": 3},
        {"standardize": True},
        {"normalize": True},
        {"normalize": "length"},
    ],
    ids=str,
)
def test_lfd_head_equals_the_naive_eigenproblem(options, n_features):
    case = episode(n_features=n_features)
    expected = naive_lfd(*(part.numpy() for part in case), **options)
    np.testing.assert_allclose(LFDHead(**options)(*case).log_softmax(-1), expected, atol=1e-6)


def test_proto_head_is_minus_the_squared_distance_to_class_means():
    support, labels, query = episode()
    means = torch.stack([support[labels == label].mean(0) for label in labels.unique()])
    assert_close(ProtoHead()(support, labels, query), -(torch.cdist(query, means) ** 2))


def test_length_makes_one_shot_a_choice_by_cosine():
    support, labels, query = episode((1, 1, 1))
    cosines = torch.cosine_similarity(query[:, None], support[labels.argsort()], dim=-1)
    assert_close(ProtoHead(normalize="length")(support, labels, query), 2 * cosines - 2)


@pytest.mark.parametrize("n_references", [3, 8])
def test_tapnet_head_measures_in_the_null_space_of_its_errors(n_references):
    support, labels, query = episode()
    head = TapNetHead(N_FEATURES, n_references).double()
    means = np.array([support[labels == label].mean(0).numpy() for label in labels.unique()])
    unused, references = list(head.references.detach().numpy()), []
    for mean in means:
        nearest = np.argmin([np.linalg.norm(mean - reference) for reference in unused])
        references.append(unused.pop(0 if n_references == len(means) else nearest))
    contrasts = [r - np.delete(references, c, 0).mean(0) for c, r in enumerate(references)]
    errors = [
        r / np.linalg.norm(r) - p / np.linalg.norm(p) for r, p in zip(contrasts, means, strict=True)
    ]
    differences = (query.numpy()[:, None] - references) @ scipy.linalg.null_space(errors)
    np.testing.assert_allclose(head(support, labels, query).detach(), -(differences**2).sum(2))


@pytest.mark.parametrize(
    ("shots", "first", "second"),
    [
        pytest.param((1, 1, 1), LFDHead(), ProtoHead(), id="one shot is ProtoNet"),
        pytest.param((1, 1), LFDHead(prototypes="local"), ProtoHead(), id="also when local"),
        pytest.param((3, 4), LFDHead(shrinkage=1e12), ProtoHead(), id="so is full shrinkage"),
        pytest.param((3, 4), LFDHead(6), LFDHead(), id="N - 1 components are all"),
        pytest.param((3, 4), LFDHead(N_FEATURES), LFDHead(), id="more add nothing"),
        pytest.param(
            (3, 4, 5),
            LFDHead(2, affinity="uniform"),
            LFDHead(affinity="uniform"),
            id="FDA has C - 1 components",
        ),
    ],
)
def test_special_cases_coincide(shots, first, second):
    case = episode(shots)
    assert_close(first(*case).log_softmax(-1), second(*case).log_softmax(-1))


@pytest.mark.parametrize(("n_features", "scaled"), [(10, True), (400, False)])
def test_auto_standardizes_only_when_few_features_hold_the_variance(n_features, scaled):
    case = episode(n_features=n_features)
    assert_close(LFDHead(standardize="auto")(*case), LFDHead(standardize=scaled)(*case))


@every_head
def test_a_batch_equals_its_episodes_one_by_one(name):
    head = HEADS[name]()
    cases = [episode(shots, seed=seed) for seed, shots in enumerate([(4, 1, 9), (5, 5, 4)])]
    cases[1] = cases[1][0], cases[1][1] ** 3 + 100, cases[1][2]
    support, labels, query = map(torch.stack, zip(*cases, strict=True))
    assert_close(head(support, labels, query), torch.stack([head(*case) for case in cases]))
    assert_close(head(support, labels[0], query), head(support, labels[[0, 0]], query))


@pytest.mark.parametrize("name", [name for name in HEADS if name != "tapnet"])
def test_columns_follow_the_sorted_labels(name):
    head, (support, labels, query) = HEADS[name](), episode()
    logits = head(support, labels, query)
    assert_close(head(support, (-labels).tolist(), query), logits.flip(-1))
    assert_close(head(support, (labels.numpy() + 3) // 10, query, n_way=3), logits)


@pytest.mark.parametrize("name", ["proto", "lfd", "lfd-length", "lfd-local", "lfd-truncated"])
def test_a_declared_class_without_support_is_never_predicted(name):
    head, (support, labels, query) = HEADS[name](learn_temperature=True), episode()
    logits = head(support.requires_grad_(), (labels + 3) // 5, query, n_way=5)
    assert logits[:, 1::2].isneginf().all()
    assert_close(logits[:, ::2], head(support, labels, query))
    torch.nn.functional.cross_entropy(logits, torch.full((7,), 2)).backward()
    assert support.grad.isfinite().all()
    assert head.log_temperature.grad.isfinite()


@pytest.mark.parametrize("name", [name for name in HEADS if name != "lfd-truncated"])
def test_gradients_match_finite_differences(name):
    head = HEADS[name](learn_temperature=True, temperature=2.0).double()
    support, labels, query = episode((4, 1, 3))
    parameters = dict(head.named_parameters())

    def logits(support, query, *values):
        state = dict(zip(parameters, values, strict=True))
        return torch.func.functional_call(head, state, (support, labels, query))

    inputs = support.requires_grad_(), query[:2].requires_grad_(), *parameters.values()
    assert torch.autograd.gradcheck(logits, inputs)


def test_truncated_head_has_exact_gradients_for_queries():
    support, labels, query = episode()
    assert torch.autograd.gradcheck(
        lambda q: LFDHead(3)(support, labels, q), query.requires_grad_()
    )


@every_head
def test_temperature_divides_the_logits(name):
    cold, warm = HEADS[name](), HEADS[name](temperature=4.0, learn_temperature=True)
    warm.load_state_dict(cold.state_dict(), strict=False)
    assert (cold.temperature, warm.temperature) == (1, pytest.approx(4))
    assert len(list(warm.parameters())) == len(list(cold.parameters())) + 1
    assert_close(warm(*episode()), cold(*episode()) / 4)


DEGENERATE = {
    "dead features": lambda rows: rows * (torch.arange(N_FEATURES) % 3 == 0),
    "repeated features": lambda rows: rows[:, :2].repeat(1, N_FEATURES // 2),
    "repeated rows": lambda rows: rows[torch.arange(len(rows)) % 2],
    "equal rows": torch.ones_like,
    "all zero": torch.zeros_like,
    "float16": lambda rows: rows.half(),
    "bfloat16": lambda rows: rows.bfloat16(),
}


@every_head
@pytest.mark.parametrize("shots", [(1, 1, 1), (4, 1, 9), (5,)], ids=str)
def test_degenerate_episodes_give_finite_logits_and_gradients(name, shots):
    support, labels, query = episode(shots)
    for kind, change in DEGENERATE.items():
        rows = [change(part.float()).requires_grad_() for part in (support, query)]
        logits = HEADS[name]()(rows[0], labels, rows[1])
        assert logits.dtype == torch.float32
        logits.log_softmax(-1)[:, 0].mean().backward()
        assert all(x.isfinite().all() for x in (logits, rows[0].grad, rows[1].grad)), kind


@every_head
def test_autocast_does_not_reach_the_head(name):
    head, (support, labels, query) = HEADS[name](), episode()
    case = support.float(), labels, query.float()
    with torch.autocast("cpu", torch.bfloat16):
        inside = head(*case)
    assert torch.equal(inside, head(*case))


@pytest.mark.parametrize("name", ["proto", "lfd", "lfd-local", "lfd-truncated"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e3)])
def test_float32_survives_scales_and_offsets(name, scale, offset):
    head, (support, labels, query) = HEADS[name](), episode()
    moved = head((scale * support + offset).float(), labels, (scale * query + offset).float())
    assert_close(moved.double() / scale**2, head(support, labels, query), atol=0.02, rtol=1e-3)


@every_head
def test_with_n_way_no_value_is_read_on_the_host(name):
    # Meta tensors have no values, so any attempt to read one raises.
    support, labels, query = (torch.stack([part, part]).to("meta") for part in episode())
    logits = HEADS[name]().to("meta")(support, labels, query, n_way=3)
    assert (logits.shape, logits.device.type) == ((2, 7, 3), "meta")


@every_head
def test_cuda_gives_the_logits_of_the_cpu(name, cuda):
    head, case = HEADS[name](learn_temperature=True), episode()
    expected = head(*case)
    assert_close(head.to(cuda)(*(part.to(cuda) for part in case)), expected.to(cuda))


def test_default_head_never_waits_for_cuda(cuda):
    support, labels, query = (torch.stack(8 * [part]).to(cuda) for part in episode())
    case = support.float(), (labels + 3) // 10, query.float()
    expected = LFDHead()(*case)
    torch.cuda.set_sync_debug_mode("error")
    try:
        logits = LFDHead()(*case, n_way=3)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_close(logits, expected)


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 0},
        {"n_neighbors": 1.5},
        {"affinity": "heat"},
        {"affinity": -1.0},
        {"shrinkage": float("nan")},
        {"shrinkage": "best"},
        {"prototypes": "median"},
        {"standardize": "yes"},
        {"normalize": "l2"},
        {"temperature": 0},
    ],
    ids=str,
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}="):
        LFDHead(**options)


def test_a_bad_episode_is_explained():
    head, (support, labels, query) = LFDHead(), episode()
    uneven = torch.stack([labels, labels.clamp_min(7)])
    for error, message, call in [
        (ValueError, "same features", lambda: head(support, labels, query[:, :3])),
        (ValueError, "same features", lambda: head(support[None], labels, query)),
        (ValueError, "one label for each", lambda: head(support, labels[1:], query)),
        (ValueError, "empty", lambda: head(support[:0], labels[:0], query)),
        (ValueError, "from -3 to 17", lambda: head(support, labels, query, n_way=3)),
        (
            ValueError,
            "2 to 3",
            lambda: head(support.repeat(2, 1, 1), uneven, query.repeat(2, 1, 1)),
        ),
        (ValueError, "at most 12", lambda: LFDHead(13)(support, labels, query)),
        (ValueError, "at least 3", lambda: TapNetHead(12, 2)(support, labels, query)),
        (ValueError, "more features", lambda: TapNetHead(5, 5)),
        (TypeError, "integer labels", lambda: head(support, labels / 2, query)),
        (TypeError, "Pass tensors", lambda: head(support.numpy(), labels, query)),
    ]:
        with pytest.raises(error, match=message):
            call()
