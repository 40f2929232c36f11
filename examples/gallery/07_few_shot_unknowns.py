"""
A few examples, and "none of these"
===================================

Learn seven digits from ten images each, and reject the digits that were never shown.

The data is the handwritten digits (Alpaydin and Kaynak) that come with scikit-learn. The same
classifier takes the features of a :doc:`pretrained network </few-shot-pytorch>`.
"""

# %%
# ``LFDProtoClassifier`` names the nearest class. ``OpenSetClassifier`` first asks whether any class
# fits at all. It finds its threshold from held-out known rows, so it needs no unknown ones.

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from centroda import LFDProtoClassifier, OpenSetClassifier

X, y = load_digits(return_X_y=True)
support, query, y_support, y_query = train_test_split(
    X, y, train_size=100, stratify=y, random_state=0
)
support, y_support = support[y_support < 7], y_support[y_support < 7]

classifier = LFDProtoClassifier(normalize="length", shrinkage="auto")
model = OpenSetClassifier(classifier, false_rejection=0.1).fit(support, y_support)

predicted = model.predict(query)
known, rejected = y_query < 7, predicted == model.unknown_label_
print(f"Known digits that are rejected:   {rejected[known].mean():.0%}")
print(f"Unknown digits that are rejected: {rejected[~known].mean():.0%}")
print(f"Right among the known and kept:   {(predicted == y_query)[known & ~rejected].mean():.0%}")

# %%
# The two kinds of row overlap, so the threshold is a trade. A larger ``false_rejection`` moves it
# to the left, which catches more unknown digits and loses more known ones.

novelty = -model.score_samples(query)
bins = np.histogram_bin_edges(novelty, 40)
figure, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
ax.hist(novelty[known], bins, alpha=0.6, label="known: 0 to 6")
ax.hist(novelty[~known], bins, alpha=0.6, label="unknown: 7, 8 and 9")
ax.axvline(-model.threshold_, color="black", label="threshold")
ax.set(xlabel="novelty", ylabel="images")
ax.legend()
plt.show()
