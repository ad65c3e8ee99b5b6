"""Does an agent's uncertainty tell the data's actions from random ones?"""

import numpy as np
import torch

from offrl.agent import ValueAgent
from offrl.data.transitions import Transitions


@torch.no_grad()
def contrast(agent: ValueAgent, rows: Transitions, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At up to `most` of the rows' states, the uncertainty of the logged action and that of a uniform one."""
    parts = [
        agent.uncertainty(batch.observation, torch.stack([batch.action, 2 * torch.rand_like(batch.action) - 1]))
        for batch in agent.batches(rows, most)
    ]
    logged, random = torch.cat(parts, 1).cpu().numpy()
    return logged, random


def auc(low: np.ndarray, high: np.ndarray) -> float:
    """The area under the ROC curve: the chance that a value of `high` exceeds one of `low`. A tie counts half."""
    ordered = np.sort(low)
    below, not_above = (np.searchsorted(ordered, high, side) for side in ("left", "right"))
    return float((below + not_above).mean() / (2 * len(low)))
