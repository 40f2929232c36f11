import io

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the torch extra")

pytest.importorskip("PIL", reason="needs Pillow")

import torch
from PIL import Image
from torch import nn

from centroda.torch import FeatureExtractor

GREY = (np.arange(48).reshape(6, 8) * 5).astype(np.uint8)
RGB = np.dstack([GREY] * 3)


class Processor:
    """Rescales as the image processors of transformers do."""

    def __init__(self, do_rescale=True):
        self.do_rescale = do_rescale

    def __call__(self, image):
        return {"pixel_values": np.asarray(image) / (255 if self.do_rescale else 1)}


def pixels(*images, **options):
    extractor = FeatureExtractor(nn.Flatten(), **{"preprocess": Processor(), **options})
    return extractor.transform(list(images))


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def turned(kind):
    """Stored on its side, as by a camera held upright."""
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(Image.fromarray(np.rot90(RGB)), kind, exif=exif)


def ink_on_nothing():
    return Image.fromarray(np.dstack([0 * RGB, 255 - GREY]))


FORMS = {
    **{
        mode: lambda mode=mode: Image.fromarray(GREY).convert(mode)
        for mode in ("L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr", "I", "F")
    },
    "floats to 1": lambda: Image.fromarray(GREY / np.float32(255)),
    "16 bits": lambda: Image.fromarray(GREY * np.uint16(257)),
    "16 bits, big-endian": lambda: Image.fromarray((GREY * np.uint16(257)).astype(">u2")),
    "16-bit PNG": lambda: encoded(Image.fromarray(GREY * np.uint16(257))),
    "16-bit PGM": lambda: encoded(Image.fromarray(GREY * np.int32(257)), "PPM"),
    "16-bit array": lambda: GREY * np.uint16(257),
    "turned PNG": lambda: turned("PNG"),
    "turned TIFF": lambda: turned("TIFF"),
    "turned and opened": lambda: Image.open(io.BytesIO(turned("PNG"))),
    "transparent": ink_on_nothing,
    "transparent array": lambda: np.asarray(ink_on_nothing()),
    "open file": lambda: io.BytesIO(turned("PNG")),
    "floats to 255": lambda: RGB.astype(float),
    "labelled": lambda: (Image.fromarray(GREY), "a label"),
    "record": lambda: {"image": Image.fromarray(GREY), "label": 3},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_picture_gives_its_pixels(form):
    np.testing.assert_allclose(pixels(FORMS[form]())[0], RGB.ravel() / 255, atol=1e-6)


@pytest.mark.parametrize("mode", Image.MODES)
def test_every_mode_is_read(mode):
    assert pixels(Image.new(mode, (8, 6))).shape == (1, RGB.size)


def test_paths_are_read_for_a_processor_and_on_request(tmp_path):
    path = tmp_path / "photo é.png"
    path.write_bytes(turned("PNG"))
    np.testing.assert_allclose(pixels(path, str(path)), [RGB.ravel() / 255] * 2)
    assert (pixels(path, preprocess=np.asarray, read_images=True) == RGB.ravel()).all()
    assert pixels(path, preprocess=lambda file: [file.stat().st_size]) == len(turned("PNG"))


@pytest.mark.parametrize(
    "image", [RGB / 255, torch.tensor(RGB / 255).bfloat16(), (RGB / 255 - 0.45) / 0.22]
)
def test_pixels_are_never_rescaled_twice(image):
    with pytest.raises(ValueError, match="do_rescale=False"):
        pixels(image)


def test_scaled_pixels_pass_where_no_harm_is_done():
    np.testing.assert_array_equal(pixels(RGB / 255, preprocess=Processor(False)), pixels(RGB))
    assert not pixels(0.0 * RGB).any()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "cannot identify"),
        (b"<html>404</html>", "cannot identify"),
        (encoded(Image.effect_noise((64, 64), 50), "JPEG")[:1000], "truncated"),
    ],
    ids=["missing", "empty", "not an image", "cut short"],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "bad.jpg"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ValueError, match=rf"bad\.jpg cannot be read: .*{cause}"):
        pixels(RGB, path)


@pytest.mark.parametrize(
    ("error", "message", "image", "options"),
    [
        (TypeError, "NoneType", None, {}),
        (ValueError, "5 bytes", b"hello", {}),
        (ValueError, "by 257", RGB * np.uint16(257), {}),
        (ValueError, "from -9", Image.fromarray(GREY - np.int32(9)), {}),
        (ValueError, "needs a `preprocess`", RGB, {"preprocess": None, "read_images": True}),
    ],
)
def test_a_bad_image_is_explained(error, message, image, options):
    with pytest.raises(error, match=message):
        pixels(image, **options)
