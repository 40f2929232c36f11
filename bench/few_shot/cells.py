"""An evaluation's figures as the cells of a table: points, with their 95% intervals."""

from centroda.torch import Evaluation


def accuracy_cell(result: Evaluation, head: str) -> str:
    mean, half_width = result.accuracy(head)
    return f"{100 * mean:.2f} ± {100 * half_width:.2f}"


def gain_cell(result: Evaluation, head: str, baseline: str) -> str:
    mean, half_width = result.gain(head, baseline)
    return "" if head == baseline else f"{100 * mean:+.2f} ± {100 * half_width:.2f}"


def accuracies_and_gains(results: list[Evaluation], head: str, baseline: str) -> list[str]:
    pairs = ((accuracy_cell(each, head), gain_cell(each, head, baseline)) for each in results)
    return [cell for pair in pairs for cell in pair]
