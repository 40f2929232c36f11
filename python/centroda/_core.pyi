from collections.abc import Sequence
from enum import Enum
from typing import Any

class Standardize(Enum):
    automatic = ...
    always = ...
    never = ...

def default_thread_count() -> int: ...
def check_matrix(x: Any, /) -> None: ...

class WildRows:
    count: int
    row: int
    feature: int
    value: float
    left_out: bool

class Scoring(Enum):
    accuracy = ...
    balanced_accuracy = ...
    roc_auc = ...
    neg_log_loss = ...

def cross_validate(
    slices: list[Any],
    test_slices: list[Any],
    subsets: list[Any],
    rounds: Any,
    options: Any,
    metric: Scoring,
    execution: Any,
    /,
) -> tuple[Any, Any]: ...

class Affinity(Enum):
    local = ...
    uniform = ...
    fixed_width = ...

class Embedding(Enum):
    plain = ...
    weighted = ...
    orthonormal = ...

class Prototypes(Enum):
    mean = ...
    local = ...

class Normalize(Enum):
    never = ...
    length = ...
    centred = ...

class ScatterOptions:
    affinity: Affinity
    n_neighbors: int
    gamma: float
    shrinkage: float

class LfdaOptions(ScatterOptions):
    n_components: int
    embedding: Embedding
    standardize: Standardize

class LfdProtoOptions(ScatterOptions):
    n_components: int
    prototypes: Prototypes
    standardize: Standardize
    normalize: Normalize
    automatic_shrinkage: bool

class LfdaSummary:
    all_rows_equal: bool
    same_centroid: tuple[int, int] | None
    feature_scales: Any
    shrinkage: float
    wild_rows: WildRows | None
    mixed_units: tuple[int, int] | None

def fit_lfda(x: Any, labels: Any, options: LfdaOptions, execution: Any, /) -> tuple[Any, ...]: ...
def lfda_transform(x: Any, mean: Any, components: Any, execution: Any, /) -> Any: ...
def fit_lfd_proto(
    x: Any, labels: Any, options: LfdProtoOptions, execution: Any, /
) -> tuple[Any, ...]: ...
def prototype_scores(x: Any, /, *arrays_temperature_and_execution: Any) -> Any: ...
def random_directions(n_features: int, count: int, seed: int, /) -> Any: ...
def add_rows(
    statistics: Any, feature_map: Any, x: Any, labels: Any, weights: Any, execution: Any, /
) -> tuple[Any, ...]: ...
def drop_class(statistics: Any, label: int, /) -> tuple[Any, ...]: ...
def solve_prototypes(
    statistics: Any, shrinkage: float | None, execution: Any, /
) -> tuple[Any, ...]: ...
def mapped_scores(
    feature_map: Any, prototypes: Any, x: Any, as_probabilities: bool, execution: Any, /
) -> Any: ...

class CdaOptions:
    @property
    def standardize(self) -> Standardize: ...
    @property
    def seed(self) -> int: ...
    def without_standardizing(self) -> CdaOptions: ...
    def __init__(
        self,
        margin: bool,
        max_iter: int,
        tol: float,
        standardize: Standardize,
        seed: int,
        alpha: float | None,
        bayes: bool,
        n_folds: int,
        n_null: int,
    ) -> None: ...

def fit_cda(
    x: Any, targets: list[Any], options: CdaOptions, execution: Any, is_kernel: bool, /
) -> list[dict[str, Any]]: ...
def predict(x: Any, /, *model_and_execution: Any) -> Any: ...
def predict_proba(x: Any, /, *model_and_execution: Any) -> Any: ...
def decision_function(x: Any, /, *model_and_execution: Any) -> Any: ...
def check_model(n_classes: int, coding: Any, n_features: int, is_float64: bool, /) -> None: ...
def operating_point(values: Any, positive: Any, weights: Any, /) -> tuple[float, float]: ...
def feature_scales(
    x: Any, weights: Any, standardize: Standardize, execution: Any, target: Any = None
) -> tuple[Any, Any, float, WildRows | None, Any]: ...
def class_offsets(decoding: Any, /) -> Any: ...

class LogisticOptions:
    def __init__(
        self,
        alpha: float,
        c: float | None,
        balanced: bool,
        standardize: Standardize,
        max_iter: int,
        tol: float,
        /,
    ) -> None: ...

def fit_logistic(
    x: Any,
    targets: list[Any],
    options: LogisticOptions,
    execution: Any,
    alphas: Sequence[float],
    starts: Sequence[Any],
    /,
) -> list[dict[str, Any]]: ...
def logistic_predict(
    x: Any, coef: Any, intercept: Any, multi_label: bool, execution: Any, /
) -> Any: ...
def logistic_proba(
    x: Any, coef: Any, intercept: Any, multi_label: bool, execution: Any, /
) -> Any: ...
def logistic_scores(
    x: Any, coef: Any, intercept: Any, multi_label: bool, execution: Any, /
) -> Any: ...

class Shard:
    def __init__(self, x: Any, target: Any, index: int, n_threads: int, /) -> None: ...
    def serve(self, shared: bytes, own: bytes, /) -> tuple[Any, bytes]: ...

def fit_distributed(
    exchange: Any,
    shape: tuple[int, int],
    most_rows: int,
    example: Any,
    target: Any,
    options: CdaOptions,
    execution: Any,
    /,
) -> dict[str, Any]: ...
def fit_distributed_logistic(
    exchange: Any,
    shape: tuple[int, int],
    most_rows: int,
    example: Any,
    target: Any,
    options: LogisticOptions,
    execution: Any,
    alphas: Sequence[float],
    starts: Sequence[Any],
    /,
) -> list[dict[str, Any]]: ...
