"""What a reward strategy hands to an agent: which rows feed which learner, and with what reward."""

from collections.abc import Sequence
from dataclasses import dataclass

from offrl.data.transitions import Transitions
from offrl.envs.task import Task


@dataclass(frozen=True)
class Feed:
    task: Task
    labelled: Transitions
    shared: Transitions | None = None  # Unlabelled rows that count as real rows, with the strategy's reward
    labelled_share: float = 1.0  # Of the real rows in a batch, at least
    push_down_shared: bool = False  # A conservative critic pushes `shared` down, not up.
    gate_percentile: float | None = None  # `shared` rows count as far as their Q exceeds this percentile of L's.
    extra_dynamics: Transitions | None = None  # What a dynamics model is fitted on besides L
    extra_rewards: Transitions | None = None  # What a reward model is fitted on besides L

    def real(self) -> list[Transitions]:
        return [self.labelled, self.shared] if self.shared else [self.labelled]


def split_batch(size: int, least_share: float, lengths: Sequence[int]) -> list[int]:
    """Row counts for one or two parts, each at least 1. The first gets `least_share`, or its share of all rows if
    that is more: a few unlabelled rows must not fill half of every batch."""
    first = min(max(round(size * max(least_share, lengths[0] / sum(lengths))), 1), size - 1)
    return [size] if len(lengths) == 1 else [first, size - first]
