"""The two networks that few-shot papers train from scratch."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from centroda import _parameters as parameters


class Conv4(nn.Sequential):
    """Four blocks of 3 x 3 convolution, batch normalisation, 2 x 2 max pooling and ReLU.

    Maps images of shape (n, in_channels, height, width) to rows of
    ``channels * (height // 16) * (width // 16)`` features: 64 at 28 x 28, 1,600 at 84 x 84.

    Parameters
    ----------
    in_channels : int, default=3
        The colour channels of an image.
    channels : int, default=64
        The width of every block.

    Examples
    --------
    >>> import torch
    >>> from centroda.torch import Conv4
    >>> Conv4(in_channels=1)(torch.rand(2, 1, 28, 28)).shape
    torch.Size([2, 64])
    """

    def __init__(self, in_channels: int = 3, channels: int = 64) -> None:
        widths = [parameters.count("in_channels", in_channels)]
        widths += 3 * [parameters.count("channels", channels)]
        # ReLU commutes with max pooling, and after it has a quarter of the values to touch.
        blocks = [
            nn.Sequential(*_convolution(width, channels, 3), nn.MaxPool2d(2), nn.ReLU())
            for width in widths
        ]
        super().__init__(*blocks, nn.Flatten())


class ResNet12(nn.Sequential):
    """Four residual blocks of three convolutions each, then global average pooling.

    Maps images of shape (n, in_channels, height, width), at least 16 pixels a side, to rows of
    ``channels[-1]`` features.

    Parameters
    ----------
    in_channels : int, default=3
        The colour channels of an image.
    channels : sequence of int, default=(64, 128, 256, 512)
        The width of each block.
    dropout : float, default=0.0
        The share of activations dropped after each block in training.

    Examples
    --------
    >>> import torch
    >>> from centroda.torch import ResNet12
    >>> ResNet12()(torch.rand(2, 3, 32, 32)).shape
    torch.Size([2, 512])
    """

    def __init__(
        self,
        in_channels: int = 3,
        channels: Sequence[int] = (64, 128, 256, 512),
        *,
        dropout: float = 0.0,
    ) -> None:
        widths = [parameters.count("in_channels", in_channels)]
        widths += [parameters.count("channels", width) for width in channels]
        blocks = [_ResidualBlock(*pair, dropout) for pair in pairwise(widths)]
        super().__init__(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten())


class _ResidualBlock(nn.Module):
    def __init__(self, in_channels: int, channels: int, dropout: float) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *_convolution(in_channels, channels, 3),
            nn.LeakyReLU(0.1),
            *_convolution(channels, channels, 3),
            nn.LeakyReLU(0.1),
            *_convolution(channels, channels, 3),
        )
        self.shortcut = nn.Sequential(*_convolution(in_channels, channels, 1))
        self.reduce = nn.Sequential(nn.MaxPool2d(2), nn.LeakyReLU(0.1), nn.Dropout(dropout))

    def forward(self, images: Tensor) -> Tensor:
        return self.reduce(self.body(images) + self.shortcut(images))


def _convolution(in_channels: int, channels: int, size: int) -> tuple[nn.Module, nn.Module]:
    convolution = nn.Conv2d(in_channels, channels, size, padding=size // 2, bias=False)
    return convolution, nn.BatchNorm2d(channels)
