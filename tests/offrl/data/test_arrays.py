from pathlib import Path

import h5py
import numpy as np
import pytest

from offrl.errors import InputError
from tests.support import CORRIDOR, load, write
from tests.toys import corridor_rows

FORMATS = pytest.mark.parametrize("name", ["log.hdf5", "log.npz"])


@FORMATS
def test_shapes_and_types_do_not_change_the_result(name):
    clean = corridor_rows(20) | {"actions": np.float32(np.arange(20) % 3 - 1)[:, None]}
    untidy = {key: np.float64(column).reshape(20, 1) for key, column in clean.items()}
    untidy |= {"actions": clean["actions"].astype(int).ravel(), "infos": np.zeros(3)}
    assert (
        load(*CORRIDOR, *write("clean.npz", **clean)).summary["hash"]
        == load(*CORRIDOR, *write(name, **untidy)).summary["hash"]
    )


def with_value(key, row, value):
    column = np.float64(corridor_rows(100)[key])
    column[row] = value
    return {key: column}


@FORMATS
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": np.ones(99)}, "reward has 99 rows, but observation has 100"),
        (with_value("observations", 7, np.nan), "observation in row 7"),
        (with_value("next_observations", 8, np.inf), "next_observation in row 8"),
        (with_value("actions", 9, 1e300), "action in row 9"),
        (with_value("rewards", 3, np.inf), "reward in row 3"),
        (with_value("terminals", 4, 0.5), "terminated in row 4 is neither 0 nor 1"),
        ({"actions": np.zeros((100, 2))}, "action has 2 columns, but Corridor-v0 has 1"),
        ({"observations": np.zeros((100, 4, 4, 3), np.uint8)}, "like images"),
        ({"discrete_action": True}, "discrete actions"),
        ({"obs": np.zeros(100)}, "could both be observation"),
    ],
)
def test_a_fault_is_named_with_its_file(name, change, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load(*CORRIDOR, *write(name, **corridor_rows(100) | change))


@FORMATS
def test_a_cut_off_file_is_refused(name):
    file = write(name, **corridor_rows())
    Path(name).write_bytes(Path(name).read_bytes()[:-1000])
    with pytest.raises(InputError, match=f"{name} is cut off"):
        load(*CORRIDOR, *file)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_nothing_is_unpickled():
    with pytest.raises(InputError, match="plain arrays"):
        load(*CORRIDOR, *write("log.npz", **corridor_rows(1) | {"observations": np.array([Trap()])}))
    Path("log.pkl").touch()
    with pytest.raises(InputError, match="Pickles are never read"):
        load(*CORRIDOR, "dataset=file", "dataset.path=log.pkl")
    assert not Path("sprung").exists()


def test_a_file_too_large_for_memory_is_refused_unread():
    with h5py.File("huge.hdf5", "w") as file:
        for name in ("observations", "actions", "terminals"):
            file.create_dataset(name, (10**12, 1), "f4", chunks=(1000, 1))
    with pytest.raises(InputError, match="GB of memory"):
        load(*CORRIDOR, "dataset=file", "dataset.path=huge.hdf5")


def test_actions_far_outside_the_bounds_need_the_setting():
    file = write("log.npz", **corridor_rows(100) | {"actions": np.where(np.arange(100) < 40, 3.0, 1.0000001)})
    with pytest.raises(InputError, match=r"40.0% of rows.*dataset.clip_actions=true"):
        load(*CORRIDOR, *file)
    assert (load(*CORRIDOR, *file, "dataset.clip_actions=true").labelled.action == 1).all()


def test_other_names_and_nested_arrays_can_be_mapped():
    rows = corridor_rows(10)
    file = write("log.h5", **{"sensors/x": rows["observations"], "u": rows["actions"], "gain": rows["rewards"]})
    with pytest.raises(InputError, match="dataset.columns.observation"):
        load(*CORRIDOR, *file)
    names = ("observation=sensors/x", "action=u", "reward=gain", "terminated=false")
    data = load(*CORRIDOR, *file, *(f"dataset.columns.{name}" for name in names))
    np.testing.assert_array_equal(data.labelled.next_observation, rows["observations"][1:])


def test_one_changed_reward_changes_the_hash():
    files = (corridor_rows(100), corridor_rows(100) | with_value("rewards", 5, 0.25))
    assert len({load(*CORRIDOR, *write("log.npz", **rows)).summary["hash"] for rows in files}) == 2


@pytest.mark.parametrize(
    ("name", "env", "setting", "expected"),
    [
        ("door-v0_demos_clipped.hdf5", "env=door", "dataset.timeouts=ignore", (25, 6729, 795.7, "offrl/DoorD4RL-v0")),
        ("cs285_hopper_v4.npz", "env=hopper", "dataset.clip_actions=true", (2, 2000, 3717.5, "Hopper-v4")),
        ("pendulum_d3rlpy.h5", "env.id=Pendulum-v1", None, (500, 99500, -180.5, "Pendulum-v1")),
    ],
)
def test_real_files(shared, name, env, setting, expected):
    file = (env, "dataset=file", f"dataset.path={shared / name}")
    if setting:
        with pytest.raises(InputError, match=setting):
            load(*file)
    data = load(*file, *filter(None, [setting]))
    summary = data.summary
    assert (
        summary["episodes"],
        summary["transitions"],
        round(summary["return_mean"], 1),
        data.task.spec.id,
    ) == expected
    assert not data.labelled.terminated.any()
