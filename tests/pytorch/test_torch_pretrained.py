import numpy as np
import pytest
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.pipeline import make_pipeline

pytest.importorskip("torch", reason="needs the torch extra")
pytest.importorskip("PIL", reason="needs Pillow, to read scikit-learn's photographs")

import torch

from centroda import LFDProtoClassifier
from centroda.torch import FeatureExtractor


def download(load, name, **options):
    try:
        return load(name, **options)
    except OSError as error:
        pytest.skip(f"{name} could not be downloaded: {error}")


@pytest.fixture(scope="module", params=["transformers", "timm"])
def resnet(request):
    """A pretrained ResNet-18, and how its own library gets the pooled features."""
    library = pytest.importorskip(request.param, reason=f"needs {request.param}")
    if request.param == "timm":
        model = download(library.create_model, "resnet18.a1_in1k", pretrained=True, num_classes=0)
        return model.eval(), model
    model = download(library.AutoModel.from_pretrained, "microsoft/resnet-18")
    return model, lambda images: model(pixel_values=images).pooler_output.flatten(1)


def preprocess(image):
    pixels = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(pixels).permute(2, 0, 1).float()


@pytest.fixture(scope="module")
def crops():
    """Crops of a pagoda, a flower and some trees, in grey so that colour gives nothing away."""
    china, flower = (image.mean(2)[..., None].repeat(3, 2) for image in load_sample_images().images)
    regions = china[100:300, 60:300], flower[120:340, 200:420], china[290:, 400:]
    images = [extract_patches_2d(r, (96, 96), max_patches=15, random_state=0) for r in regions]
    return np.concatenate(images), np.repeat(["pagoda", "flower", "trees"], 15)


def test_features_are_those_of_the_models_own_library(resnet, crops):
    (model, own_features), images = resnet, crops[0][:3]
    features = FeatureExtractor(model, preprocess=preprocess, batch_size=2).transform(images)
    expected = own_features(torch.stack([preprocess(image) for image in images])).detach()
    np.testing.assert_allclose(features, expected, atol=1e-4)


def test_an_image_processor_of_transformers_serves_as_preprocess(crops):
    transformers = pytest.importorskip("transformers", reason="needs transformers")
    model = download(transformers.AutoModel.from_pretrained, "microsoft/resnet-18")
    processor = download(transformers.AutoImageProcessor.from_pretrained, "microsoft/resnet-18")
    images = list(crops[0][:2].astype(np.uint8))
    expected = model(**processor(images, return_tensors="pt")).pooler_output.flatten(1).detach()
    features = FeatureExtractor(model, preprocess=processor).transform(images)
    np.testing.assert_allclose(features, expected, atol=1e-4)


def test_five_images_a_class_make_a_classifier(resnet, crops):
    images, names = crops
    labelled = np.arange(len(names)) % 15 < 5
    classifier = make_pipeline(
        FeatureExtractor(resnet[0], preprocess=preprocess), LFDProtoClassifier()
    )
    classifier.fit(images[labelled], names[labelled])
    assert classifier.score(images[~labelled], names[~labelled]) >= 0.95
