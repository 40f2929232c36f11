"""Files, bytes and PIL images of any mode, as upright 8-bit pictures."""

import io
import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ._inputs import sole_input

# The processors of transformers fetch an address, and decode base64, themselves.
_NOT_A_PATH = re.compile(r"https?://|data:image/|[A-Za-z0-9+/=\s]{256,}$")
# Pixels scaled to 1, or standardised as for ImageNet, are smaller than this.
_LARGEST_RESCALED_PIXEL = 3


def is_image_processor(preprocess: Any) -> bool:
    return hasattr(getattr(preprocess, "image_processor", preprocess), "do_rescale")


class ReadingImages:
    """A `preprocess` that decodes its input before it hands it to another."""

    def __init__(self, preprocess: Callable[[Any], Any]) -> None:
        processor = getattr(preprocess, "image_processor", preprocess)
        self._preprocess = preprocess
        self._is_processor = is_image_processor(preprocess)
        self._rescales = getattr(processor, "do_rescale", False)
        self._mode = "L" if np.shape(getattr(processor, "image_mean", ())) == (1,) else "RGB"

    def __call__(self, item: Any) -> Any:
        from PIL import Image

        item = sole_input(item)
        if isinstance(item, np.ndarray) and _is_picture(item):
            item = Image.fromarray(item)
        if isinstance(item, np.ndarray | torch.Tensor):
            if self._rescales:
                _check_pixels(item)
        elif not (self._is_processor and _is_left_to_processor(item)):
            item = _read_image(item).convert(self._mode)
        return self._preprocess(item)


def _is_left_to_processor(item: Any) -> bool:
    is_frames = isinstance(item, list)
    return is_frames or (isinstance(item, str) and _NOT_A_PATH.match(item) is not None)


def _is_picture(pixels: np.ndarray) -> bool:
    """Whether the type and the shape settle the mode: grey, or bytes with the channels last."""
    if pixels.ndim == 2:
        return pixels.dtype in (np.bool_, np.uint8, np.uint16)
    is_channels_last = pixels.ndim == 3 and pixels.shape[2] in (3, 4) and len(pixels) > 4
    return is_channels_last and pixels.dtype == np.uint8


def _check_pixels(pixels: np.ndarray | torch.Tensor) -> None:
    values = pixels.detach().cpu().float().numpy() if isinstance(pixels, torch.Tensor) else pixels
    is_integer = "int" in str(pixels.dtype)
    least, most = float(values.min()), float(values.max())
    found = f"An image has {pixels.dtype} pixels from {least:.3g} to {most:.3g}"
    if not is_integer and 0 < max(most, -least) < _LARGEST_RESCALED_PIXEL:
        raise ValueError(
            f"{found}, which the processor would rescale a second time, to nearly black. Pass "
            "uint8 pixels from 0 to 255, or load the processor with do_rescale=False."
        )
    if is_integer and most > 255:
        raise ValueError(f"{found}, and the processor expects 0 to 255. Divide 16 bits by 257.")


def _read_image(source: Any) -> Any:
    from PIL import Image, ImageOps

    if isinstance(source, bytes | bytearray | memoryview):
        name, source = f"An image of {len(source)} bytes", io.BytesIO(source)
    elif isinstance(source, str | os.PathLike):
        name = f"The image {os.fspath(source)}"
    elif isinstance(source, Image.Image) or hasattr(source, "read"):
        name = f"The image {getattr(source, 'filename', None) or source}"
    else:
        raise TypeError(
            f"A row holds a {type(source).__name__}, {source!r:.60}, and not an image. Pass a "
            "path, a file's bytes, a PIL image or an array."
        )
    try:
        if isinstance(source, Image.Image):
            return _in_eight_bits(ImageOps.exif_transpose(source))
        with Image.open(source) as image:
            return _in_eight_bits(ImageOps.exif_transpose(image))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"{name} cannot be read: {error}. Replace it or leave it out.") from error


def _in_eight_bits(image: Any) -> Any:
    """As a viewer shows it. Pillow's own conversion clips at 255 and drops transparency."""
    from PIL import Image

    if image.mode == "F" or image.mode.startswith("I"):
        pixels = np.asarray(image)
        # 32-bit modes have no fixed white, so theirs is the least usual one that holds the pixels.
        whites = {"F": (1, 255, 65535), "I": (255, 65535)}.get(image.mode, (65535,))
        white = next((white for white in whites if pixels.max() <= white), None)
        if white is None or pixels.min() < 0:
            raise ValueError(f"its pixels run from {pixels.min()} to {pixels.max()}")
        return Image.fromarray((pixels * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        layer = (image.convert("LA") if image.mode == "La" else image).convert("RGBA")
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), layer)
    return image
