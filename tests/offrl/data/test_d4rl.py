import http.server
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from offrl.data import d4rl
from offrl.errors import InputError
from tests.support import configure, load, write


@pytest.fixture
def server():
    """Serves `server.body` for any path, and promises `server.length` bytes if that is set."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.paths.append(self.path)
            self.send_response(200)
            if served.length:
                self.send_header("Content-Length", str(served.length))
            self.end_headers()
            self.wfile.write(served.body)

    served = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    columns = {"observations": np.zeros((500, 11)), "actions": np.zeros((500, 3)), "rewards": np.ones(500)}
    write("served.hdf5", **columns, terminals=np.arange(500) % 100 == 99)
    served.body, served.paths = Path("served.hdf5").read_bytes(), []
    served.length = len(served.body)
    served.overrides = (
        "env=hopper",
        "dataset=d4rl/medium-replay",
        f"dataset.url=http://127.0.0.1:{served.server_port}",
    )
    threading.Thread(target=served.serve_forever, daemon=True).start()
    yield served
    served.shutdown()


def test_thirty_jobs_download_once(server):
    settings = configure(*server.overrides).dataset
    with ThreadPoolExecutor(30) as pool:
        contents = set(pool.map(lambda _: d4rl.fetch(settings, "hopper").read_bytes(), range(30)))
    assert (contents, server.paths) == ({server.body}, ["/gym_mujoco_v2/hopper_medium_replay-v2.hdf5"])
    data = load(*server.overrides)
    assert (data.summary["source"], data.summary["return_mean"]) == ("d4rl/hopper-medium-replay-v2", 100)
    assert (data.task.spec.id, data.task.reference.borrowed) == ("offrl/HopperD4RL-v0", False)


@pytest.mark.parametrize("says_length", [True, False])
def test_a_cut_off_download_is_never_kept(server, says_length):
    whole, server.body, server.length = server.body, server.body[:-500], says_length and server.length
    with pytest.raises(InputError, match="Could not download"):
        load(*server.overrides)
    assert not list(Path(os.environ["D4RL_DATASET_DIR"]).glob("*.hdf5"))
    server.body = whole
    assert load(*server.overrides).summary["transitions"] == 500


def test_with_no_network_the_error_says_which_file_to_put_where():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"Put that file at .*d4rl_dataset_dir/pen-cloned-v1.hdf5"):
            load("env=pen", "dataset=d4rl/cloned", f"dataset.url=http://127.0.0.1:{unheard.getsockname()[1]}")


@pytest.mark.parametrize(
    ("dataset", "path"),
    [
        (("walker2d", "medium-replay", "v0"), "gym_mujoco/walker_mixed.hdf5"),
        (("walker2d", "medium-expert", "v0"), "gym_mujoco/walker2d_medium_expert.hdf5"),
        (("halfcheetah", "random", "v2"), "gym_mujoco_v2/halfcheetah_random-v2.hdf5"),
        (("hammer", "cloned", "v0"), "hand_dapg/hammer-demos-v0-bc-combined.hdf5"),
        (("relocate", "expert", "v1"), "hand_dapg_v1/relocate-expert-v1.hdf5"),
    ],
)
def test_file_names(dataset, path):
    assert d4rl.remote_path(*dataset) == path


def test_the_real_door_demonstrations(shared, monkeypatch):
    monkeypatch.setenv("D4RL_DATASET_DIR", str(shared))
    summary = load("env=door", "dataset=d4rl/human", "dataset.version=v0").summary
    assert (summary["episodes"], summary["transitions"], round(summary["return_mean"], 1)) == (25, 6729, 795.7)
