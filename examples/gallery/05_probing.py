"""
Probing a network's layers
==========================

Ask each layer of a sentence encoder what it knows, with one call for all layers and questions.

It needs ``torch``, ``transformers`` and the texts of ``apt-get install fortunes``. The network,
``sentence-transformers/all-MiniLM-L6-v2``, is downloaded on the first run.
"""

# %%
# Two questions
# -------------
# A *probe* is a linear classifier on a layer's output: what it can learn, the layer holds. One
# probe asks whether a quotation is about computers or politics. The other asks whether its words
# have been shuffled, which a bag of words cannot tell.

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from centroda import LogisticCDAClassifier, cross_validate_many

random = np.random.default_rng(0)
texts, labels = [], []
for topic, name in enumerate(["computers", "politics"]):
    quotations = Path("/usr/share/games/fortunes", name).read_text("utf-8").split("\n%\n")
    sentences = [quotation.split("\t--")[0].split() for quotation in quotations]  # no authors
    for k, words in enumerate([words for words in sentences if 6 <= len(words) <= 18][:200]):
        texts.append(" ".join(random.permutation(words) if k % 2 else words))
        labels.append([topic, k % 2])

# %%
# Every layer's embedding
# -----------------------
# A text's embedding is the mean over its tokens. X has the shape rows by features by layers.

name = "sentence-transformers/all-MiniLM-L6-v2"
network, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)


@torch.inference_mode()
def embed(batch: list[str]) -> torch.Tensor:
    tokens = tokenizer(batch, padding=True, return_tensors="pt")
    layers = torch.stack(network(**tokens, output_hidden_states=True).hidden_states, dim=-1)
    mask = tokens["attention_mask"][:, :, None, None]
    return (layers * mask).sum(dim=1) / mask.sum(dim=1)


X = torch.cat([embed(texts[start : start + 20]) for start in range(0, len(texts), 20)]).numpy()

# %%
# All the probes
# --------------
# The topic can be read from the words alone, which is layer 0. Their order shows only once the
# layers have mixed them, and fades towards the last, which was trained to compare meanings.

result = cross_validate_many(LogisticCDAClassifier(), X, np.array(labels), scoring="roc_auc")
print(X.shape, result)

figure, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
ax.plot(result.mean_scores, "o-", label=["topic", "word order"])
ax.axhline(0.5, color="0.5", linestyle=":", label="chance")
ax.set(xlabel="layer", ylabel="cross-validated ROC AUC")
ax.legend()
plt.show()
