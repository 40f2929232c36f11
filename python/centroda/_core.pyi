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

class LfdaSummary:
    all_rows_equal: bool
    same_centroid: tuple[int, int] | None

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
    execution: Any,
    /,
) -> Any: ...
