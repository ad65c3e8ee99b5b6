import dataclasses
import math

import numpy as np
import pytest
import torch

from combo_u.penalty import propose, soft_maximum
from combo_u.settings import PenaltySettings
from offrl.learner import Learner
from tests.support import PLAIN, agent_of, batch_of, constant, reached, transitions

EXACT = PenaltySettings("softmax", 10, 1.0, "exact", True)
GRADIENTS = pytest.mark.parametrize("gradient", ["exact", "drawn"])


def test_the_soft_maximum_covers_all_30_candidates():
    values = torch.zeros(1, 30, 1)
    values[0, 17] = 10
    maximum = soft_maximum(
        lambda *_, frozen: values, torch.zeros(1, 1), torch.zeros(30, 1, 1), torch.zeros(30, 1), EXACT
    )
    assert maximum.item() + math.log(30) == pytest.approx(10.001, abs=5e-4)


@GRADIENTS
@pytest.mark.parametrize(("temperature", "samples", "expected"), [(1, 10, 2.079), (2, 10, 4.159), (2, 3, 4.159)])
def test_the_soft_maximum_of_zero_is_the_log_volume(temperature, samples, expected, gradient):
    agent, state = agent_of("cql", rows=transitions(action_size=3)), torch.zeros(4, 3)
    constant(agent.critics.net, 0.0, 0.0)
    uniform = [part[:samples] for part in propose(*[agent.actor.distribution(state)] * 2, samples)]
    settings = dataclasses.replace(EXACT, temperature=temperature, gradient=gradient)
    assert soft_maximum(agent.critics, state, *uniform, settings).flatten().tolist() == pytest.approx(
        [expected] * 8, abs=1e-3
    )


def test_the_drawn_gradient_has_the_exact_one_as_its_mean():
    agent, state = agent_of("cql"), torch.randn(1, 3)
    with torch.no_grad():
        agent.critics.net.weights[-1].mul_(50)
    actions, log_density = propose(*[agent.actor.distribution(state)] * 2, 10)
    values, gradients = [], []
    for gradient, rows in (("exact", 1), ("drawn", 4000)):
        copies = state.expand(rows, -1), actions.expand(-1, rows, -1), log_density.expand(-1, rows)
        values.append(soft_maximum(agent.critics, *copies, dataclasses.replace(EXACT, gradient=gradient)).mean())
        gradients.append(
            torch.cat([g.flatten() for g in torch.autograd.grad(values[-1], list(agent.critics.parameters()))])
        )
    torch.testing.assert_close(*values)
    assert (gradients[1] - gradients[0]).norm() < 0.02 * gradients[0].norm()


@GRADIENTS
def test_the_penalty_pushes_down_and_up_by_its_weight_and_spares_the_actor(gradient):
    agent, batch = agent_of("cql", f"algo.penalty.gradient={gradient}"), batch_of(32)
    here, following = map(agent.actor.distribution, (batch.observation, batch.next_observation))
    q = agent.critics(batch.observation, batch.action)
    up, strength = agent.push_up(q, agent.gate(q))
    for term, expected in ((agent.push_down(batch, q, here, following), 5), (-strength * up, -5)):
        assert reached(agent.settings.beta * term.sum(), agent) == {"critics"}
        # The output's bias collects the gradients of all values.
        assert agent.critics.net.biases[-1].grad.flatten().tolist() == pytest.approx([expected] * 2)


@GRADIENTS
def test_every_candidate_is_valued_at_the_state_itself(gradient):
    agent, inputs = agent_of("cql", f"algo.penalty.gradient={gradient}"), []
    batch = batch_of(32, observation=torch.zeros(32, 3), next_observation=torch.full((32, 3), 7.0))
    agent.critics.net.register_forward_pre_hook(lambda _, args: inputs.append(args[0].flatten(0, -2)))
    agent.critic_loss(batch, agent.actor.distribution(batch.observation))
    assert 30 * 32 in map(len, inputs) and not torch.cat(inputs)[:, :3].any()


def test_the_critic_loss_is_half_the_squared_error_plus_the_penalty():
    agent = agent_of("combo", "algo.penalty.form=mean", "algo.beta=3", "algo.batch_size=4")
    agent.critics.forward = lambda *_: torch.tensor([[1.0, 1, 5, 5]] * 2)
    batch = batch_of(4, reward=torch.ones(4), continues=torch.zeros(4))
    loss, metrics = agent.critic_loss(batch, None)
    assert (loss.item(), metrics["critic/penalty"], metrics["critic/q_model"]) == (2 * (0.5 * 8 + 3 * 4), 4, 5)


@pytest.mark.parametrize(("value", "expected"), [(900.0, 500), (-900.0, -100), (7.0, 7)])
def test_a_bounded_target_backs_up_only_what_the_rewards_allow(value, expected):
    agent = agent_of("cql", "algo.bound_target=true", rows=transitions(reward=np.resize(np.float32([-1, 5]), 64)))
    constant(agent.targets.net, value, value)
    batch = batch_of(32, reward=torch.zeros(32))
    metrics = agent.critic_loss(batch, agent.actor.distribution(batch.observation))[1]
    assert (metrics["critic/q_target"].item(), metrics["critic/clipped"]) == (
        pytest.approx(0.99 * expected),
        value != expected,
    )


def test_each_loss_moves_only_its_own_weights():
    agent, batch = agent_of("combo"), batch_of(32)
    assert reached(agent.critic_loss(batch, agent.actor.distribution(batch.observation))[0], agent) == {"critics"}
    assert reached(
        agent.actor.loss(agent.actor.distribution(batch.observation), batch.observation, agent.critics)[0], agent
    ) == {"actor"}


def test_the_gate_trusts_shared_rows_as_far_as_their_q_exceeds_the_labelled_ones():
    agent = agent_of("cql", "algo.batch_size=6", shared=transitions(), labelled_share=0.5, gate_percentile=0.5)
    weight = agent.gate(torch.tensor([[1.0, 2, 9, 2, 1, 4]] * 2))
    assert weight.tolist() == pytest.approx([1, 1, 1, 0.5, 0.269, 0.881], abs=1e-3)


@GRADIENTS
def test_unseen_actions_end_below_the_datas(gradient):
    still = np.zeros((64, 1), np.float32)
    action = np.float32(np.random.default_rng(0).normal(0, 0.05, (64, 1)))
    rows = transitions(
        observation=still, next_observation=still, action=action, reward=action[:, 0], terminated=np.ones(64, bool)
    )
    learner = Learner(agent_of("cql", "algo.critic_lr=3e-3", f"algo.penalty.gradient={gradient}", rows=rows), PLAIN)
    for _ in range(100):
        learner.update()
    q = learner.model.critics(torch.zeros(2, 1), torch.tensor([[0.0], [0.9]]))
    assert (q[:, 1] < q[:, 0] - 1).all()
