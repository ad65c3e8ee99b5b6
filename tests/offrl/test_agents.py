"""What every agent must do."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from offrl.agent import cloning_loss
from offrl.batch import Batch
from offrl.learner import Learner
from offrl.networks import MLP, Average, TanhGaussian
from offrl.runtime import Runtime
from offrl.units import Scaler, Units
from scripts.bench.agreement import gradient_errors
from tests.support import ALGOS, PLAIN, agent_of, batch_of, constant, transitions

VARIANTS = [(algo,) for algo in ALGOS] + [
    ("uwac", "algo.uncertainty=monte_carlo", "algo.passes=5", "algo.weight.relative=true"),
    ("uwac", "algo.uncertainty=ensemble"),
    ("combo", "algo.penalty.gradient=exact", "algo.rho=model"),
    ("combo", "algo.penalty.form=mean"),
]
EVERY_VARIANT = pytest.mark.parametrize("variant", VARIANTS, ids=" ".join)


@EVERY_VARIANT
def test_actions_at_the_bounds_give_finite_losses_and_gradients(variant):
    agent = agent_of(*variant, rows=transitions(action=np.resize(np.float32([-1, 1, 1.0000001]), (64, 2))))
    agent.prepare(0)
    loss, metrics = agent.losses(agent.sample())
    loss.backward()
    assert all(value.isfinite() and not value.requires_grad for value in metrics.values())
    assert all(weight.grad.isfinite().all() for weights, _ in agent.rates() for weight in weights)


@pytest.mark.parametrize("algo", ["uwac", "bear", "cql"])
def test_a_time_limit_bootstraps_and_an_end_does_not(algo):
    agent = agent_of(algo, *(["algo.spectral_norm=false"] if algo == "uwac" else []))
    constant(agent.targets.net, 10.0, 10.0)
    constant(agent.critics.net, 0.0, 0.0)
    batch = batch_of(2, reward=torch.ones(2), continues=torch.tensor([1.0, 0.0]))
    assert (-agent.bellman_error(batch)[0]).tolist() == pytest.approx([10.9, 1])


class OnlyOnDevice(TorchDispatchMode):
    """Fails on a tensor that is made on the CPU, and records the shapes of the others."""

    def __init__(self):
        super().__init__()
        self.trace = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            assert result.device.type == "meta", function
            self.trace.append((function, result.shape))
        return result


@EVERY_VARIANT
def test_an_update_can_be_captured_as_a_cuda_graph(variant, monkeypatch):
    """On the meta device, which holds no values, a host read or a shape that depends on data raises."""
    sharing = {"shared": transitions(), "labelled_share": 0.5, "gate_percentile": 0.5}
    agent = agent_of(*variant, **sharing)
    agent.prepare(0)
    agent.to("meta")
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda _: False)  # It refuses that device.
    traces = []
    for _ in range(2):
        with OnlyOnDevice() as mode:
            agent.losses(agent.sample())[0].backward()
            agent.zero_grad()
            with torch.no_grad():
                agent.settle()
        traces.append(mode.trace)
    assert traces[0] == traces[1] != []


@EVERY_VARIANT
def test_sampling_the_losses_and_settling_each_trace_as_one_graph_that_serves_every_update(variant):
    torch.compiler.reset()
    graphs = []
    agent = agent_of(*variant, shared=transitions(), labelled_share=0.5, gate_percentile=0.5)
    for name in ("sample", "losses", "settle"):
        traced = torch.compile(
            getattr(agent, name), fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph
        )
        setattr(agent, name, traced)
    learner = Learner(agent, PLAIN)
    for _ in range(12):  # Past the warm-up and a second round of rollouts
        learner.update()
    assert len(graphs) == (2 if variant == ("bc",) else 3)  # Cloning has nothing to settle.


@pytest.mark.parametrize("variant", [("uwac", "algo.warmup=0"), ("cql",)], ids=" ".join)
def test_the_fast_path_has_the_gradients_of_the_plain_one(variant):
    assert max(gradient_errors(agent_of(*variant, "algo.batch_size=256"), Runtime.choose("cpu", "bf16", "auto"))) < 0.1


def test_values_stay_exact_under_bf16():
    net = MLP([3, 8, 1], members=2)
    constant(net, 300.25, 301.5)
    assert Runtime(PLAIN.device, True, False).accelerate(net)(torch.ones(1, 3)).flatten().tolist() == [300.25, 301.5]


def test_without_a_compiler_auto_falls_back_and_true_refuses(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert not Runtime.choose("cpu", "auto", "auto").compile
    with pytest.raises(Exception, match=r"needs a C\+\+ compiler"):
        Runtime.choose("cpu", "auto", True)


def test_actions_map_to_and_from_the_bounds():
    units = Units(Scaler(torch.zeros(1), torch.ones(1)), np.float32([0, -2, 3]), np.float32([100, 2, 3]))
    assert units.action(torch.tensor([75.0, -1, 3])).tolist() == [0.5, -0.5, 0]
    assert units.to_simulator(torch.tensor([0.5, -0.5, 0.9])).tolist() == [75, -1, 3]


def test_a_constant_column_is_not_stretched():
    scaler = Scaler.fit([torch.full((100, 1), 5.0)], [1])
    assert scaler(torch.tensor([[5.0], [5.1]])).flatten().tolist() == pytest.approx([0, 0.1], abs=1e-6)


def test_scaling_follows_the_mix_in_a_batch():
    scaler = Scaler.fit([torch.zeros(1, 1), torch.full((99, 1), 4.0)], [1, 1])
    assert (scaler.centre.item(), scaler.scale.item()) == (2, 2)


@given(st.floats(-1, 1), st.floats(-3, -0.5))
def test_the_actors_density_is_that_of_a_squashed_gaussian(mean, log_std):
    torch.manual_seed(0)
    mean, log_std = torch.full((1, 2), mean), torch.full((1, 2), log_std)
    action, log_density = TanhGaussian(mean, log_std).sample(5)
    normal = torch.distributions.Normal(mean, log_std.exp())
    expected = torch.distributions.TransformedDistribution(normal, torch.distributions.TanhTransform()).log_prob(action)
    torch.testing.assert_close(log_density, expected.sum(-1), atol=1e-3, rtol=1e-3)


@EVERY_VARIANT
def test_the_parts_that_a_gpu_runs_side_by_side_share_no_weight_and_cover_all(variant):
    agent = agent_of(*variant)
    agent.prepare(0)
    batch, touched = agent.sample(), []
    for part in agent.parts():
        agent.zero_grad()
        part(batch)[0].backward()
        touched += [id(weight) for weight in agent.parameters() if weight.grad is not None]
    assert sorted(touched) == sorted(id(weight) for weights, _ in agent.rates() for weight in weights)


def chain(rewards, ends=(), cuts=()):
    """Rows whose states count up. After a cut, the next row starts somewhere else."""
    index = np.arange(len(rewards))
    following = np.float32(index + 1 + 0.5 * np.isin(index, cuts))[:, None]
    columns = {"reward": np.float32(rewards), "terminated": np.isin(index, ends)}
    return transitions(len(index), observation=np.float32(index)[:, None], next_observation=following, **columns)


def test_a_row_spans_steps_of_its_own_episode_alone():
    batch = Batch.spanning(chain([1, 2, 4, 8, 16, 32, 64], ends=[3], cuts=[5]), 3, 0.5)
    assert batch.reward.tolist() == [3, 6, 8, 8, 32, 32, 64]
    assert batch.continues.tolist() == [0.25, 0, 0, 0, 0.5, 1, 1]
    assert batch.next_observation[[0, 4, 5, 6], 0].tolist() == [3, 6.5, 6.5, 7]


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=12), st.integers(1, 6), st.floats(0, 1))
def test_true_values_are_a_fixed_point_of_any_span(rewards, steps, discount):
    values = torch.tensor([sum(r * discount**k for k, r in enumerate(rewards[t:])) for t in range(len(rewards) + 1)])
    batch = Batch.spanning(chain(rewards, ends=[len(rewards) - 1]), steps, discount)
    target = batch.target(discount, values[batch.next_observation[:, 0].long()])
    torch.testing.assert_close(target, values[:-1], atol=1e-4, rtol=1e-4)


def test_cloning_is_in_units_of_the_mean_size_of_q():
    q = torch.tensor([-10.0, 30.0], requires_grad=True)
    loss = cloning_loss(torch.tensor([[0.5, 0.5], [0, 0]]), torch.zeros(2, 2), q)
    assert loss.item() == 20 * 0.25 and not loss.requires_grad


def test_an_average_starts_as_the_mean_and_then_moves_at_its_rate():
    net = MLP([1, 1], members=1)
    average, seen = Average(net, 0.25), []
    for value in (4.0, 8.0, 0.0, 4.0, 12.0):
        constant(net, value)
        average.follow(net)
        seen.append(average.net(torch.zeros(1, 1)).item())
    assert seen == pytest.approx([4, 6, 4, 4, 6])


@pytest.mark.parametrize("algo", ["bc", "uwac_plus", "combo_plus"])
def test_the_policy_is_the_averaged_actor(algo):
    agent = agent_of(algo, "algo.actor_average=0.001")
    for value in (1.0, 0.0):
        for weight in agent.actor.parameters():
            weight.data.fill_(value)
        with torch.no_grad():
            agent.settle()
    assert {value for weight in agent.policy().parameters() for value in weight.flatten().tolist()} == {0.5}
