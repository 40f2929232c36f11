"""The manual's recipes, run as they are written, on pretrained models.

They skip without transformers or the models, unless CENTRODA_REQUIRE_PRETRAINED is set.
"""

import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_sample_images

if not os.environ.get("CENTRODA_REQUIRE_PRETRAINED"):
    for package in ("torch", "transformers", "PIL"):
        pytest.importorskip(package, reason=f"needs {package}")

import transformers
from PIL import Image

PAGE = Path(__file__).parents[2] / "docs" / "few-shot-pytorch.md"
QUESTIONS = {
    "Somebody took my purse with the debit card inside": "lost card",
    "The payment to my sister is still not in her account": "late transfer",
    "How many yen will I get for a pound?": "exchange rate",
}


def run_recipe(heading):
    """The names that the blocks under this heading define."""
    section = PAGE.read_text(encoding="utf-8").split(f"\n## {heading}")[1].split("\n## ")[0]
    source = "".join(re.findall(r"(?ms)^```py\n(.*?)^```$", section))
    try:
        transformers.AutoConfig.from_pretrained(re.search(r'name = "(.+)"', source)[1])
    except OSError as error:
        if os.environ.get("CENTRODA_REQUIRE_PRETRAINED"):
            raise
        pytest.skip(f"the model could not be downloaded: {error}")
    names = {}
    exec(source, names)
    return names


@pytest.fixture(scope="module")
def text():
    if not os.environ.get("CENTRODA_REQUIRE_PRETRAINED"):
        pytest.importorskip("sentence_transformers", reason="needs sentence-transformers")
    return run_recipe("A classifier from a few texts")


def test_the_text_recipe_classifies_new_questions_and_pickles(text):
    restored = pickle.loads(pickle.dumps(text["classifier"]))
    assert restored.predict(list(QUESTIONS)).tolist() == list(QUESTIONS.values())
    assert restored.classes_.tolist() == sorted(QUESTIONS.values())


def test_the_text_recipe_learns_a_new_class(text):
    assert text["router"].predict(["I forgot my PIN code"]).tolist() == ["pin"]


def test_text_features_are_those_of_sentence_transformers(text):
    texts = [*QUESTIONS, "", "Où est ma carte ? 我的卡", "a long complaint " * 100 + "about fees"]
    expected = text["SentenceTransformer"](text["name"], device="cpu").encode(texts)
    for extractor in text["classifier"][0], text["extractor"]:
        with pytest.warns(UserWarning, match="cut to the 256 tokens"):
            np.testing.assert_allclose(extractor.transform(texts), expected, atol=1e-5)


def test_the_image_recipe_classifies_new_files_and_pickles(tmp_path, monkeypatch):
    # In grey, so that colour gives nothing away.
    china, flower = (Image.fromarray(image).convert("L") for image in load_sample_images().images)
    corners = {"pagoda": (china, 70, 100), "flower": (flower, 200, 120), "trees": (china, 420, 290)}

    def crop(label, shift):
        image, left, top = corners[label]
        return image.crop((left + shift, top, left + shift + 130, top + 130))

    monkeypatch.chdir(tmp_path)
    for label in corners:
        Path("labelled", label).mkdir(parents=True)
        for shift in 0, 30:
            crop(label, shift).save(f"labelled/{label}/{shift}.jpg")
    crop("pagoda", 80).save("new.jpg")
    classifier = pickle.loads(
        pickle.dumps(run_recipe("A classifier from a few images")["classifier"])
    )
    deep = Image.fromarray(np.asarray(crop("trees", 80)) * np.uint16(257))
    new = [Path("new.jpg").read_bytes(), crop("flower", 80), deep]
    assert classifier.predict(new).tolist() == list(corners)
    with pytest.raises(ValueError, match="rescale a second time"):
        classifier.predict([np.asarray(crop("flower", 80).convert("RGB")) / 255])
