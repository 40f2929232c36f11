"""
Topics of short texts
=====================

Classify quotations from sparse word counts, and read off the words that speak for each topic.

The texts are the topic files of the ``fortune`` program: ``apt-get install fortunes``.
"""

# %%
# Sparse rows are read in place, and are never made dense. The topics differ in size, so the classes
# are weighted equally, and the score is balanced accuracy.

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from centroda import LogisticCDAClassifier

topic_of = {
    text: topic
    for topic in ["computers", "education", "food", "law", "politics", "sports"]
    for text in Path("/usr/share/games/fortunes", topic).read_text("utf-8").split("\n%\n")
    if text.strip()
}
texts, topics = list(topic_of), list(topic_of.values())
texts, test_texts, y, y_test = train_test_split(texts, topics, stratify=topics, random_state=0)

words = TfidfVectorizer(stop_words="english", sublinear_tf=True)
model = LogisticCDAClassifier(class_weight="balanced", alpha="auto")
pipeline = make_pipeline(words, model).fit(texts, y)

accuracy = balanced_accuracy_score(y_test, pipeline.predict(test_texts))
print(f"{len(texts)} texts, {model.n_features_in_} words, alpha {model.alpha_}")
print(f"Balanced accuracy: {accuracy:.2f}, where chance is {1 / len(model.classes_):.2f}")

# %%
# ``coef_`` has a row for each class, so its largest entries are that topic's words.

names = words.get_feature_names_out()
figure, axes = plt.subplots(2, 3, figsize=(8, 5), sharex=True, layout="constrained")
for ax, topic, weights in zip(axes.flat, model.classes_, model.coef_, strict=True):
    best = weights.argsort()[-8:]
    ax.barh(names[best], weights[best])
    ax.set_title(topic)
figure.supxlabel("coefficient")
plt.show()
