"""The saved policy: a `torch.export` program, which runs without this project."""

from pathlib import Path

import torch
from torch import nn

from offrl.agent import Policy
from offrl.errors import InputError
from offrl.files import atomic


def save_policy(policy: Policy, path: Path) -> None:
    example = torch.zeros(2, len(policy.units.observation.centre))
    program = torch.export.export(policy, (example,), dynamic_shapes=({0: torch.export.Dim("rows")},))
    for node in program.graph.nodes:  # Stack traces would put the author's paths into a file that gets shared.
        node.meta.pop("stack_trace", None)
    with atomic(path) as draft:
        torch.export.save(program, draft)


def load_policy(path: Path) -> nn.Module:
    if not path.is_file():
        raise InputError(f"There is no policy at {path}. A run saves it when it finishes.")
    return torch.export.load(path).module()
