"""Prints the milliseconds of one d3rlpy update. It runs in d3rlpy's own environment."""

import statistics
import sys
import time

import d3rlpy
import numpy as np
import torch


def main() -> None:
    algo, (threads, batch_size, observation_size, action_size) = sys.argv[1], map(int, sys.argv[2:])
    torch.set_num_threads(threads)
    rng, rows = np.random.default_rng(0), 20_000
    columns = rng.normal(size=(rows, observation_size)), rng.uniform(-1, 1, (rows, action_size)), rng.normal(size=rows)
    data = d3rlpy.dataset.MDPDataset(*(column.astype("f") for column in columns), np.arange(rows) % 1000 == 999)
    layers = d3rlpy.models.VectorEncoderFactory
    if algo == "bear":
        config = d3rlpy.algos.BEARConfig(
            batch_size=batch_size,
            imitator_encoder_factory=layers([750, 750]),
            n_mmd_action_samples=4,
            n_target_samples=10,
            mmd_kernel="gaussian",
            warmup_steps=0,
        )
    else:
        config = d3rlpy.algos.CQLConfig(
            batch_size=batch_size,
            actor_encoder_factory=layers([256] * 3),
            critic_encoder_factory=layers([256] * 3),
            n_action_samples=10,
            alpha_learning_rate=0,  # A fixed penalty weight, as in COMBO
        )
    agent = config.create(device="cpu")
    agent.build_with_dataset(data)
    seconds = []
    for _ in range(35):
        began = time.perf_counter()
        agent.update(data.sample_transition_batch(batch_size))
        seconds.append(time.perf_counter() - began)
    print(1000 * statistics.median(seconds[5:]))


if __name__ == "__main__":
    main()
