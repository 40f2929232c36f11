"""CDA in plain NumPy and float64, one problem at a time."""

import numpy as np
from scipy.special import log_softmax

TIE = 1e-12


def performance_score(tp, fp, tn, fn):
    tpr, tnr = tp / (tp + fn), tn / (tn + fp)
    ac = 2 * tpr * tnr / np.maximum(tpr + tnr, 1e-300)
    return (2 * tp / (2 * tp + fp + fn) + 2 * tn / (2 * tn + fp + fn) + ac) / 3


def score_of(called, positive, weights=1):
    """The performance score of calling some rows positive."""
    cells = (called & positive, called & ~positive, ~called & ~positive, ~called & positive)
    return performance_score(*(np.sum(weights * cell) for cell in cells))


def every_cut(q, positive, weights):
    """The neighbouring distinct values around each cut, and its score."""
    values, place = np.unique(q, return_inverse=True)
    fn = np.cumsum(np.bincount(place, weights * positive))
    tn = np.cumsum(np.bincount(place, weights * ~positive))
    scores = performance_score(fn[-1] - fn[:-1], tn[-1] - tn[:-1], tn[:-1], fn[:-1])
    return values[:-1], values[1:], scores


def best_cut(q, positive, weights):
    lower, upper, scores = every_cut(q, positive, weights)
    best = np.flatnonzero(scores >= scores.max() - TIE)
    middle = best[len(best) // 2]
    return lower[middle] / 2 + upper[middle] / 2, scores[middle]


def automatic_scale(X, weights):
    """The rule of the manual, for features that vary and have no far values, where the labels
    do not speak for the units."""
    d = X - np.average(X, axis=0, weights=weights)
    variance = np.average(d**2, axis=0, weights=weights)
    unit = np.sqrt(2 / np.pi) * variance / np.average(abs(d), axis=0, weights=weights)
    common = np.quantile(unit, 0.5, method="lower")
    off = abs(np.log(unit / common))
    variety = 1.4826 * np.quantile(off, 0.5, method="lower")
    luckiest = np.sqrt(2 * (3 + np.log(len(unit))))
    scale = np.where(off > max(np.log(4), luckiest * variety), common / unit, 1)
    shares = variance * scale**2 / np.sum(variance * scale**2)
    counts = variance / unit**2
    leading = np.sqrt(np.average((unit * scale) ** 2, weights=counts))
    silenced = np.average(unit * scale < leading / 4, weights=counts)
    return 1 / unit if silenced > 0.1 or 1 / np.sum(shares**2) < 30 else scale


def standardised(X, weights, standardize="auto"):
    """The rows that CDA trains on, and the mean and scale that gave them."""
    mean = np.average(X, axis=0, weights=weights)
    variance = np.average((X - mean) ** 2, axis=0, weights=weights)
    scale = 1 / np.sqrt(variance) if standardize else np.ones_like(mean)
    if standardize == "auto":
        scale = automatic_scale(X, weights)
    return (X - mean) * scale, mean, scale


def golden_section(score, evaluations):
    """The best angle in degrees; of equal scores, the smaller turn."""
    part = (3 - np.sqrt(5)) / 2
    low, high = -90, 90
    best = high - part * (high - low)
    for _ in range(evaluations - 1):
        other = low + high - best
        gain = score(other) - score(best)
        if gain > TIE or (gain >= -TIE and abs(other) < abs(best) - 1e-9):
            best, other = other, best
        low, high = (other, high) if other < best else (low, other)
    return best


def distance_cda(Z, positive, weights, max_iter=50, tol=1e-3):
    """The best line (w, b) on standardised rows, and the score and angle of each rotation."""

    def centroid_basis(alpha):
        sides = [np.average(Z[s], axis=0, weights=alpha[s]) for s in (positive, ~positive)]
        return sides[0] - sides[1]

    def turned(angle):
        return w * np.cos(np.radians(angle)) + u * np.sin(np.radians(angle))

    def score_at(angle):
        return best_cut(Z @ turned(angle), positive, weights)[1]

    alpha = weights
    w = centroid_basis(alpha)
    w /= np.linalg.norm(w)
    lines, scores, angles = [], [], [0.0]
    for rotation in range(1, max_iter + 2):
        threshold, score = best_cut(Z @ w, positive, weights)
        lines.append((w, -threshold))
        scores.append(score)
        settled = len(scores) >= 10 and np.std(scores[-10:]) < tol * np.mean(scores[-10:])
        if settled or score >= 1 - TIE or rotation > max_iter:
            break
        distance = np.abs(Z @ w - threshold)
        alpha = alpha * (distance.max() + distance.min() - distance)
        alpha /= alpha.sum()
        u = centroid_basis(alpha)
        u -= (u @ w) * w
        u /= np.linalg.norm(u)
        angles.append(golden_section(score_at, min(3 + rotation, 10)))
        w = turned(angles[-1])
    return *lines[np.argmax(np.array(scores) >= max(scores) - TIE)], scores, angles


def hinge_losses(model, X):
    f = X @ model.coef_.T + model.intercept_
    return np.maximum(0, -model.code_.toarray() * f[:, None, :]).sum(axis=2)


def linked(losses, temperature, tail):
    if tail == 0:
        return -losses / temperature
    return -np.log1p(tail * (losses - losses.min(axis=1, keepdims=True)) / temperature) / tail


def logits(model, X):
    offsets = np.log(model.priors_)
    if model.lean_ is not None:
        lean = model.lean_ - model.lean_.mean()
        offsets = offsets - np.clip(offsets @ lean / (lean @ lean), 0, 1) * model.lean_
    return linked(hinge_losses(model, X), model.temperature_, model.tail_) + offsets


def cross_entropy(scores, labels, weights):
    """Against Platt's targets, with the classes weighted equally."""
    n_classes, doubt = scores.shape[1], 1 / (weights.sum() / 2 + 2)
    targets = np.where(np.eye(n_classes)[labels], 1 - doubt, doubt / (n_classes - 1))
    shares = weights / np.bincount(labels, weights)[labels] / n_classes
    return -np.sum(shares[:, None] * targets * log_softmax(scores, axis=1))
