"""What every agent must do."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from offrl.learner import Learner
from offrl.networks import MLP, TanhGaussian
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
def test_the_losses_trace_as_one_graph_that_serves_every_update(variant):
    torch.compiler.reset()
    graphs = []
    learner = Learner(agent_of(*variant, shared=transitions(), labelled_share=0.5, gate_percentile=0.5), PLAIN)
    learner.parts = [
        torch.compile(*learner.parts, fullgraph=True, backend=lambda graph, _: graphs.append(graph) or graph)
    ]
    for _ in range(12):  # Past the warm-up and a second round of rollouts
        learner.update()
    assert len(graphs) == 1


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
