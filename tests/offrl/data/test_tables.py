import re
from pathlib import Path

import duckdb
import pytest

from offrl.errors import InputError
from tests.support import CORRIDOR, load

CLEAN = """obs_0,action_0,reward,terminated,truncated,note
0.1,0.5,1.5,0,0,a
0.2,-0.5,2.5,1,0,b
0.3,0.25,-1,0,0,c
0.4,1,4,0,1,d
"""


def table(text, *overrides, name="log.csv", env=CORRIDOR):
    Path(name).write_bytes(text.encode())
    return load(*env, "dataset=file", f"dataset.path='{name}'", *overrides)


def test_a_clean_table():
    data = table(CLEAN)
    assert data.labelled.reward.tolist() == [1.5, 2.5, -1]
    assert data.labelled.terminated.tolist() == [False, True, False]
    assert (data.summary["episodes"], data.summary["return_mean"], data.summary["dropped"]) == (2, 3.5, 1)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace("obs_0", "Obs 0"),
        re.sub(
            r",([01]),([01]),(?=[a-d])", lambda m: "".join(f",{str(x == '1').upper()}" for x in m.groups()) + ",", CLEAN
        ),
        CLEAN.replace("b\n", "b\n\n,,,,,\n  \n") + "\n\n",
        re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
        "\ufeff" + CLEAN.upper().replace(",", ";").replace("\n", "\r\n\r\n"),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(text):
    assert table(text).summary == table(CLEAN).summary


def test_a_name_with_wildcards_means_that_file():
    Path("log1.csv").write_text("other")
    assert table(CLEAN, name="log[1].csv").summary["transitions"] == 4


def test_decimal_commas_need_the_setting():
    text = CLEAN.replace(",", ";").replace(".", ",")
    with pytest.raises(InputError, match="obs_0 in row 0.*dataset.decimal=comma"):
        table(text)
    assert table(text, "dataset.decimal=comma").summary == table(CLEAN).summary


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.5", "high", "reward in row 1.*'high'"),
        ("0.3,", ",", "observation in row 2"),
        ("1,0,b", "maybe,0,b", "terminated in row 1"),
        ("1,0,b", ",0,b", "terminated in row 1"),
        ("note", "obs_2", "obs_1 is missing"),
        ("note", "obs_0", "obs_0 is there twice"),
        ("note", "Reward", "more than one column is named reward"),
        ("terminated", "fell", "dataset.columns.terminated"),
        ("truncated", "timed_out", "dataset.columns.truncated"),
        ("0.3,", "#N/A,", "observation in row 2"),
        ("2.5", "2,5", "log.csv"),
        ("reward", "profit", "dataset.columns.reward"),
        (",4,0,1,d\n", ",4", "log.csv"),
    ],
)
def test_a_fault_names_its_cause(old, new, message):
    with pytest.raises(InputError, match=message):
        table(CLEAN.replace(old, new))


def test_an_empty_reward_marks_an_unlabelled_row():
    text = CLEAN.replace("2.5", "")
    with pytest.raises(InputError, match="1 rows.*reward_strategy=labelled_only.*pessimistic"):
        table(text)
    data = table(text, "reward_strategy=uds")
    assert (data.labelled.reward.tolist(), data.unlabelled.reward, len(data.unlabelled)) == ([1.5, -1], None, 1)
    assert data.labelled.next_observation[0, 0] == pytest.approx(0.2)
    assert data.summary["return_mean"] == 3


def test_cloning_needs_no_rewards():
    assert len(table(CLEAN.replace("reward", "other"), "algo=bc").labelled) == 3


def test_numbered_columns_go_by_number_and_episodes_by_id():
    order = sorted(range(12), key=str)
    header = ",".join(f"obs_{i}" for i in order) + ",action_0,reward,terminated,episode\n"
    lines = [",".join(str(i + 100 * row) for i in order) + f",{row},1,0,run{row // 3}\n" for row in range(6)]
    data = table(header + "".join(lines), env=["env=none"])
    assert (data.labelled.observation % 100 == range(12)).all()
    assert (data.summary["episodes"], data.summary["dropped"]) == (2, 2)
    assert (data.task.action_low, data.task.action_high) == (0, 5)


def test_other_names_can_be_mapped():
    text = CLEAN.replace("obs_0", "Tank level").replace("action_0", "valve").replace("reward", 'say "x"')
    names = ("observation=['Tank level']", "action=valve", "reward='say \"x\"'")
    assert table(text, *(f"dataset.columns.{name}" for name in names)).summary == table(CLEAN).summary


@pytest.mark.parametrize(
    "columns", ["*", "[obs_0] AS obs, [action_0] AS action, reward, terminated::BOOL AS terminated, truncated"]
)
def test_parquet_reads_like_csv(columns):
    clean = table(CLEAN)
    duckdb.read_csv("log.csv").project(columns).write_parquet("log.parquet")
    assert load(*CORRIDOR, "dataset=file", "dataset.path=log.parquet").summary["hash"] == clean.summary["hash"]
