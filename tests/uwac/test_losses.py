import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from offrl.learner import Learner
from offrl.uncertainty import auc, contrast
from scripts.bench.agreement import closed_form_errors
from tests.support import PLAIN, agent_of, batch_of, constant, reached, transitions
from uwac.critics import weigh, weighted_loss
from uwac.settings import MMDSettings
from uwac.support import mmd


def kernel(name):
    return MMDSettings(name, 20, 0.07, 1)


@pytest.mark.parametrize(("name", "expected"), [("laplacian", 0.3123), ("gaussian", 0.4363)])
def test_mmd(name, expected):
    assert mmd(torch.zeros(1, 1, 1), torch.full((1, 1, 1), 2.0), kernel(name)).item() == pytest.approx(
        expected, abs=1e-4
    )
    x = torch.randn(4, 3, 2, requires_grad=True)
    mmd(x, x.detach(), kernel(name)).sum().backward()
    assert x.grad.isfinite().all()


@given(st.sampled_from(["laplacian", "gaussian"]), st.integers(1, 5), st.integers(0, 99))
def test_mmd_is_symmetric_and_keeps_rows_apart(name, count, seed):
    x, y = torch.randn(2, count, 3, 2, generator=torch.Generator().manual_seed(seed))
    torch.testing.assert_close(mmd(x, y, kernel(name))[1:2], mmd(y[:, 1:2], x[:, 1:2], kernel(name)), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("algo", "expected"), [("uwac", 0.25), ("uwac_released", 0.135), ("bear", 1)])
def test_the_weighted_loss(algo, expected):
    settings = agent_of(algo, "algo.weight.beta=0.5").settings.weight
    loss = weighted_loss(torch.ones(1, 1), weigh(torch.tensor([2.0]), settings), settings)
    assert loss.item() == pytest.approx(expected, abs=1e-3)


def test_weights_are_capped_and_can_be_relative():
    assert weigh(torch.tensor([0.0, 8.0]), agent_of("uwac").settings.weight).tolist() == pytest.approx([1.5, 0.1])
    relative = agent_of("uwac", "algo.weight.relative=true").settings.weight
    assert weigh(torch.tensor([1e3, 2e3, 4e3]), relative).tolist() == pytest.approx([1.5, 0.8, 0.4])


def test_the_target_mixes_the_critics():
    agent = agent_of("bear")
    constant(agent.targets.net, 8.0, 4.0)
    target, _ = agent.target(batch_of(1, reward=torch.zeros(1)))
    assert target.item() == pytest.approx(0.99 * (0.75 * 4 + 0.25 * 8))


@pytest.mark.parametrize(("algo", "pick"), [("uwac", torch.amin), ("uwac_released", torch.amax)])
def test_the_variance_is_at_the_chosen_action_or_the_largest(algo, pick, monkeypatch):
    agent, seen = agent_of(algo), []

    def moments(observation, action):  # The best action has the least variance.
        seen.append(2 - action[..., 0])
        return action[..., 0].expand(2, *seen[-1].shape), seen[-1].expand(2, *seen[-1].shape)

    monkeypatch.setattr(agent.targets, "moments", moments)
    variance = agent.target(batch_of())[1]
    torch.testing.assert_close(variance, 2 * pick(seen[0], 0))


def test_an_ensemble_gives_the_variance_over_its_members():
    agent = agent_of("uwac", "algo.uncertainty=ensemble", "algo.members=2", "algo.spectral_norm=false")
    constant(agent.critics.net, 1.0, 3.0, 10.0, 10.0)
    mean, variance = agent.critics.moments(torch.zeros(1, 3), torch.zeros(1, 2))
    assert (mean.flatten().tolist(), variance.flatten().tolist()) == ([2, 10], [2, 0])


def test_the_vae_loss():
    agent = agent_of("uwac")
    with torch.no_grad():
        for net, value in ((agent.vae.encoder, 1.0), (agent.vae.decoder, 0.0)):
            net.weights[-1].zero_(), net.biases[-1].fill_(value)
    loss, _ = agent.vae.loss(batch_of(4, action=torch.full((4, 2), 0.5)))
    assert loss.item() == pytest.approx(0.25 + 0.5 * (0.5 * math.e**2 - 1))


@pytest.mark.parametrize("uncertainty", ["closed_form", "monte_carlo", "ensemble"])
def test_each_loss_moves_only_its_own_weights(uncertainty):
    agent, batch = agent_of("uwac", "algo.warmup=0", f"algo.uncertainty={uncertainty}"), batch_of()
    assert reached(agent.critic_loss(batch)[0], agent) == {"critics"}
    assert reached(agent.actor_loss(batch)[0], agent) == {"actor", "log_multiplier"}
    assert reached(agent.vae.loss(batch)[0], agent) == {"vae"}


def test_the_actor_sees_q_only_after_the_warm_up():
    agent, losses = agent_of("bear"), []
    constant(agent.critics.net, 50.0, 70.0)
    for updates in (9, 10):
        agent.updates.fill_(updates)
        torch.manual_seed(0)
        losses.append(agent.actor_loss(batch_of())[1]["actor/loss"].item())
    assert losses[1] - losses[0] == pytest.approx(-50)


@pytest.mark.parametrize(("threshold", "limit", "expected"), [(0, 10, 0.003), (5, 10, -0.003), (0, 0.001, 0.001)])
def test_the_multiplier_follows_the_constraint_within_its_range(threshold, limit, expected):
    learner = Learner(agent_of("uwac", f"algo.mmd.threshold={threshold}", f"algo.multiplier.log_max={limit}"), PLAIN)
    for _ in range(3):
        learner.update()
    assert learner.model.log_multiplier.item() == pytest.approx(expected, rel=0.05)


def test_spectral_norm_holds_through_training():
    learner = Learner(agent_of("uwac"), PLAIN)
    for _ in range(100):
        learner.update()
    for critics in (learner.model.critics, learner.model.targets):
        norms = torch.cat([torch.linalg.matrix_norm(layer.weight, 2) for layer in critics.layers()])
        assert norms.tolist() == pytest.approx([1] * 6, abs=0.05)


def test_acting_takes_the_best_sample_under_the_first_critic():
    agent = agent_of("bear", "algo.act_samples=100")
    with torch.no_grad():
        for weight in agent.critics.parameters():
            weight.zero_()
        first, second, head = agent.critics.net.layers()
        first.weight[:, 3, 0], first.bias[:], second.weight[:, 0, 0] = 1, 1, 1
        head.weight[:, 0, 0] = torch.tensor([1.0, -5.0])  # The first critic wants a large first action.
    assert (agent.policy()(torch.zeros(20, 3))[:, 0] > 0.7).all()


def test_the_closed_form_agrees_with_20000_passes_on_a_trained_critic():
    rows = transitions(512)
    rows = rows.with_reward(np.float32(3 + np.sin(rows.observation[:, 0]) - np.square(rows.action).sum(1)))
    learner = Learner(
        agent_of("uwac", "algo.hidden=[256,256]", "algo.target_samples=2", "algo.tau=0.05", rows=rows), PLAIN
    )
    for _ in range(300):
        learner.update()
    variance_error, mean_error = closed_form_errors(learner.model, PLAIN, rows=16)
    assert variance_error < 0.02 and mean_error < 0.03


def test_the_cloning_constraint_adds_the_squared_distance_and_has_no_vae():
    agent = agent_of("uwac_plus", "algo.warmup=0", "algo.cloning=0.1", "algo.weight.form=none")
    constant(agent.critics.net, 50.0, 70.0)
    agent.actor.net.weights[-1].data.zero_()
    agent.actor.net.biases[-1].data.zero_()
    loss, _ = agent.actor_loss(batch_of(4, action=torch.full((4, 2), 0.5)))
    assert agent.vae is None and loss.item() == pytest.approx(-50 + 0.1 * 50 * 0.5)


def test_a_bounded_target_stays_within_what_the_rewards_allow():
    agent = agent_of("uwac_plus", "algo.discount=0.9", rows=transitions(reward=np.full(64, 2, np.float32)))
    constant(agent.targets.net, 1e9, 1e9)
    assert agent.target(batch_of(1, reward=torch.tensor([2.0])))[0].item() == pytest.approx(20)


def test_distillation_finds_unseen_actions_whatever_the_size_of_q():
    rows = transitions(512)
    rows.action[:] = np.tanh(rows.observation[:, :2])
    learner = Learner(agent := agent_of("uwac_plus", rows=rows), PLAIN)
    before = auc(*contrast(agent, rows, 512))
    for _ in range(400):
        learner.update()
    constant(agent.critics.net, 1e6, -1e6)
    assert before < 0.7 and auc(*contrast(agent, rows, 512)) > 0.9
