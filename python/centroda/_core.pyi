from enum import Enum
from typing import Any

class Standardize(Enum):
    automatic = ...
    always = ...
    never = ...

def default_thread_count() -> int: ...
def check_matrix(x: Any, /) -> None: ...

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

def fit_lfda(x: Any, labels: Any, options: LfdaOptions, execution: Any, /) -> tuple[Any, ...]: ...
def lfda_transform(x: Any, mean: Any, components: Any, execution: Any, /) -> Any: ...
def fit_lfd_proto(
    x: Any, labels: Any, options: LfdProtoOptions, execution: Any, /
) -> tuple[Any, ...]: ...
def prototype_scores(
    x: Any,
    mean: Any,
    weights: Any,
    biases: Any,
    class_offsets: Any,
    components: Any,
    embedded_support: Any,
    origin: Any,
    scales: Any,
    temperature: float | None,
    execution: Any,
    /,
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
    x: Any, weights: Any, standardize: Standardize, execution: Any, /
) -> tuple[Any, Any, float]: ...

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
