"""From raw text to a label, as a service would go, on a pretrained encoder."""

import json
import os
import subprocess
import sys

import pytest
from sklearn.pipeline import make_pipeline

REQUIRED = os.environ.get("CENTRODA_REQUIRE_PRETRAINED")
if not REQUIRED:
    pytest.importorskip("sentence_transformers", reason="needs sentence-transformers")

from sentence_transformers import SentenceTransformer  # noqa: E402

from centroda import IncrementalProtoClassifier, OpenSetClassifier, save  # noqa: E402
from centroda.torch import FeatureExtractor  # noqa: E402

NAME = "sentence-transformers/all-MiniLM-L6-v2"
EXAMPLES = {
    "lost card": [
        "I cannot find my card anywhere",
        "My credit card was stolen on the bus",
        "Please block my card, it has gone missing",
        "I left my debit card in a taxi",
        "What should I do about a lost card?",
        "A thief has my wallet and my bank card",
    ],
    "exchange rate": [
        "How many dollars do I get for a euro?",
        "What is today's rate for Swiss francs?",
        "Which exchange rate do you use abroad?",
        "Convert a hundred pounds to yen",
        "Is the peso cheaper than last week?",
        "What does it cost to change currency?",
    ],
    "opening hours": [
        "When does the branch open on Monday?",
        "Are you open at the weekend?",
        "What time do you close today?",
        "Is the office shut on public holidays?",
        "Can I come in after six in the evening?",
        "Tell me your opening hours",
    ],
}
QUESTIONS = [
    "Somebody stole my card",
    "What is the exchange rate for the euro?",
    "What time do you open on Saturday?",
    "Fry the onions until they are golden",
]
ANOTHER_PROCESS = """
import json, sys
from sentence_transformers import SentenceTransformer
import centroda
from centroda.torch import FeatureExtractor
name, path, *questions = sys.argv[1:]
features = FeatureExtractor(SentenceTransformer(name, local_files_only=True)).transform(questions)
print(json.dumps(centroda.load(path).predict(features).tolist()))
"""


def test_a_class_is_added_to_a_text_classifier_that_another_process_then_loads(tmp_path):
    try:
        extractor = FeatureExtractor(SentenceTransformer(NAME))
    except OSError as error:
        if REQUIRED:
            raise
        pytest.skip(f"{NAME} could not be downloaded: {error}")
    model = OpenSetClassifier(IncrementalProtoClassifier(normalize="length"), false_rejection=0.1)
    service, (*first, added) = make_pipeline(extractor, model), EXAMPLES
    service.fit(
        [text for name in first for text in EXAMPLES[name]], [first[0]] * 6 + [first[1]] * 6
    )
    assert service.predict(QUESTIONS).tolist() == [*first, "unknown", "unknown"]

    model.partial_fit(extractor.transform(EXAMPLES[added]), [added] * 6)
    assert service.predict(QUESTIONS).tolist() == [*EXAMPLES, "unknown"]

    save(model, tmp_path / "model.cda")
    command = [sys.executable, "-c", ANOTHER_PROCESS, NAME, tmp_path / "model.cda", *QUESTIONS]
    answer = subprocess.run(command, capture_output=True, check=True).stdout
    assert json.loads(answer) == [*EXAMPLES, "unknown"]
