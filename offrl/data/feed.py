"""What a reward strategy hands to an agent: which rows feed which learner, and with what reward."""

from dataclasses import dataclass

from offrl.data.transitions import Transitions
from offrl.envs.task import Task


@dataclass(frozen=True)
class Feed:
    task: Task
    labelled: Transitions
    shared: Transitions | None = None  # Unlabelled rows that count as real rows, with the strategy's reward
    labelled_share: float = 1.0  # Of the real rows in a batch
    push_down_shared: bool = False  # A conservative critic pushes `shared` down, not up.
    gate_percentile: float | None = None  # `shared` rows count as far as their Q exceeds this percentile of L's.
    extra_dynamics: Transitions | None = None  # What a dynamics model is fitted on besides L
    extra_rewards: Transitions | None = None  # What a reward model is fitted on besides L

    def real(self) -> list[Transitions]:
        return [self.labelled, self.shared] if self.shared else [self.labelled]


def split_batch(size: int, first_share: float, parts: int) -> list[int]:
    """Row counts for one or two parts. Each part gets at least a row."""
    first = min(max(round(size * first_share), 1), size - 1)
    return [size] if parts == 1 else [first, size - first]
