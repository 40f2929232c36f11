"""Few-shot learning in PyTorch: heads, backbones, episodes, training and evaluation."""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "centroda.torch needs PyTorch. Install the torch extra: pip install '.[torch]'",
        name="torch",
    )

from ._backbones import Conv4, ResNet12
from ._evaluation import Evaluation, evaluate
from ._extractor import FeatureExtractor
from ._from_cda import linear_from_cda, network_from_cda
from ._lfd_head import LFDHead
from ._proto_head import ProtoHead
from ._sampler import EpisodeSampler
from ._tapnet_head import TapNetHead
from ._training import TrainingHistory, train

__all__ = [
    "Conv4",
    "EpisodeSampler",
    "Evaluation",
    "FeatureExtractor",
    "LFDHead",
    "ProtoHead",
    "ResNet12",
    "TapNetHead",
    "TrainingHistory",
    "evaluate",
    "linear_from_cda",
    "network_from_cda",
    "train",
]
