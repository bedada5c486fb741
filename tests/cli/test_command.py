import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
ENDLESS = "run --steps 1e10 --record-every 1e9 --trajectories 32"


def test_data_goes_to_stdout_and_the_closing_line_to_stderr(jostle):
    done = jostle("run --trajectories 1e3 --format csv --backend cpu")
    lines = done.stdout.splitlines()
    assert lines[0] == "step,count,x_mean,x_var,x_sem,v_mean,v_var,v_sem"
    assert lines[-1].startswith("50,1000,-0.3245959084964435,0.032240694114353256,")
    assert re.fullmatch(r"jostle: 5e\+04 steps on cpu \(.*\) in .*, .* G steps/s\n", done.stderr)


def test_files_hold_what_is_printed(jostle):
    done = jostle("run --trajectories 99 --output a.csv --output a.JSON --output a.txt --plot a.svg --quiet")
    assert done.stdout == done.stderr == ""
    for name, form in (("a.csv", "csv"), ("a.JSON", "json"), ("a.txt", "table")):
        assert Path(name).read_text() == jostle(f"run --trajectories 99 --format {form}").stdout
    assert "<svg" in Path("a.svg").read_text()


def test_npz_holds_the_arrays_of_the_json(jostle):
    study = "--trajectories 99 --sweep lr=0.1,0.2 --sweep beta=0:0.5:3 --quantiles 0.1,0.5 --stop x<0 --observe x/2"
    jostle(f"run {study} --output a.npz --output b.npz --output a.json")
    arrays, stored = np.load("a.npz"), json.loads(Path("a.json").read_text())
    assert Path("a.npz").read_bytes() == Path("b.npz").read_bytes()
    assert json.loads(arrays["study"].item()) == stored["study"]
    assert arrays["x/2_quantiles"].shape == (2, 3, 51, 2)
    assert arrays["beta"].tolist() == [0, 0.25, 0.5]
    assert arrays["count"].ravel().tolist() == stored["count"]
    np.testing.assert_array_equal(arrays["x/2_mean"].ravel(), np.array(stored["observables"][0]["mean"], float))


def test_npz_keeps_an_observable_that_is_named_like_another_array(jostle):
    jostle("replay --trajectory 7,9 --observe step=x --observe größe=v --output a.npz")
    arrays = np.load("a.npz")
    assert arrays["trajectory"].tolist() == [7, 9]
    assert arrays["step"].shape == (51,)
    assert arrays["step_"][:, 0].tolist() == [5, 5]
    assert arrays["größe"].shape == (2, 51)


def test_the_environment_may_name_the_instruction_set(jostle):
    line = "run --trajectories 99 --backend cpu"
    refusal = jostle(line, code=2, env={**os.environ, "JOSTLE_CPU_TARGET": "MMX"}).stderr
    slowest = re.findall(r"\w+", refusal)[-1]
    assert f"cpu ({slowest}," in jostle(line, env={**os.environ, "JOSTLE_CPU_TARGET": slowest}).stderr


def test_named_exits_have_a_table_and_a_field(jostle):
    study = "run --trajectories 500 --x0 0 --noise 9 --steps 4 --output a.csv --final a.npy"
    jostle(f"{study} --stop low=x<-1 --stop x>1")
    header, low, high = (line.split(",") for line in Path("a.exits.csv").read_text().splitlines())
    assert header == ["exit", "count", "probability", "sem", "upper_bound", "time", "time_sem", "time_is", "method"]
    assert (low[0], high[0], low[-2]) == ("low", "stop2", "conditional")
    assert np.bincount(np.load("a.npy")["exit"] + 1)[1:].tolist() == [int(low[1]), int(high[1])]
    jostle(f"{study} --stop x>1")
    assert not Path("a.exits.csv").exists()
    assert np.load("a.npy").dtype.names == ("x", "v", "stop_step")


def test_values_may_start_with_a_minus_or_a_bracket(jostle):
    line = "run --x0 [-1,-2] --bounds -3:-0.5 --gradient [-x[0],1] --lr 0.002877 --trajectories 1 --format json"
    study = json.loads(jostle(line).stdout)["study"]
    assert (study["x0"], study["bounds"], study["lr"]) == ([-1, -2], "-3:-0.5", 0.002877)


def test_divergence_is_a_note_and_strict_json(jostle):
    done = jostle("run --lr 5 --steps 1000 --trajectories 10 --seed 18446744073709551615 --format json")
    result = json.loads(done.stdout, parse_constant=pytest.fail)
    assert result["diverged"] == [10]
    assert result["observables"][0]["mean"][-1] == "nan"
    assert result["study"]["seed"] == "18446744073709551615"
    assert "note: 10 trajectories diverged" in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run --beta 0,9", "beta is 0,9; it must be"),
        ("run --lr nan", "lr is nan; it must be"),
        ("run --steps -1", "steps is -1; it must be"),
        ("run --trajectories 1.5", "trajectories is 1.5; it must be"),
        ("run --steps 1e30", "steps is 1e30; it must be"),
        ("run --trajectorys 5", "did you mean '--trajectories'?"),
        ("run --format xml", "one of table, csv, json"),
        ("run --steps 1e10", "raise record_every"),
        (f"{ENDLESS} --output absent/a.csv", "the folder absent does not exist"),
        (f"{ENDLESS} --plot a.png", "a .svg file"),
        (f"{ENDLESS} --final a.csv", "a .npy file"),
        (f"{ENDLESS} --checkpoint kept.csv", "would overwrite"),
        ("run --trajectories 1e15 --final a.npy", "GB free"),
        ("run --shard 3/3", "I from 0 to N - 1"),
        ("run --shard 0/3", "a .json file"),
        ("exact --loss x^4", "no closed form"),
        ("merge absent.json", "No such file"),
        ("simulate", "there is no command"),
    ],
)
def test_bad_input_exits_2_and_leaves_files_alone(jostle, line, message):
    Path("kept.csv").write_text("kept")
    assert message in jostle(f"{line} --output kept.csv", code=2).stderr
    assert os.listdir() == ["kept.csv"]
    assert Path("kept.csv").read_text() == "kept"


def test_a_flag_also_replaces_what_the_config_file_says_in_another_way(jostle):
    Path("a.toml").write_text('record = [3]\nsweep = "noise=2,3"\nindependent = true\ntrajectories = 5\n')
    study = json.loads(jostle("run --config a.toml --record-every 25 --noise 2 --format json").stdout)["study"]
    assert study["record_every"] == 25
    assert not {"record", "sweep", "independent"} & study.keys()


def test_flags_override_a_config_file(jostle):
    Path("a.toml").write_text(
        '\ufeff# A study\r\nlr = 0.002877  # small\r\ntrajectories = 1e2\r\nrecord-every = 1_0\r\nx0 = [1, "2*a"]\r\n'
        'loss = "a*x[0]^2 + b*min(x[1], 2)"\r\nparam = [\r\n  "a=1",  # first\r\n  "b=2",\r\n]\r\n'
        'sweep = "beta=0,0.5"\r\nquantiles = [0.5]\r\nseed = "18446744073709551615"\r\n'
    )
    study = json.loads(jostle("run --config a.toml --param b=3 --sweep beta=0.1 --trajectories 7 --format json").stdout)
    expected = {"lr": 0.002877, "trajectories": 7, "record_every": 10, "param": ["a=1", "b=3"], "sweep": ["beta=0.1"]}
    assert expected.items() <= study["study"].items()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"lr = 0.1\nbetta = 0.5", "a.toml, line 2: there is no option 'betta'; did you mean 'beta'?"),
        (b"[study]\nlr = 0.1", "must be flat"),
        (b"lr = 0.1\nlr = 0.2", "line 2"),
        (b"loss = x^2", "quotes"),
        ("lr = 0.1".encode("utf-16"), "UTF-16"),
        (b"", "sets nothing"),
    ],
)
def test_a_bad_config_file_says_why(jostle, text, message):
    Path("a.toml").write_bytes(text)
    assert message in jostle("run --config a.toml", code=2).stderr


def test_replay_gives_the_chosen_paths(jostle):
    rows = jostle("replay --trajectory 1e12,3:5 --steps 1 --format csv").stdout.splitlines()
    assert [row.split(",")[0] for row in rows] == ["trajectory", *["1000000000000"] * 2, "3", "3", "4", "4"]
    assert len(jostle("replay --steps 0 --format csv").stdout.splitlines()) == 1 + 8


def test_validate_lists_its_checks(jostle):
    lines = jostle("validate --trajectories 1e4").stdout.splitlines()
    assert lines[0].startswith("ok      cpu")
    assert lines[-1].startswith("ok      exact solution")


def test_validate_exits_1_on_a_mismatch(jostle):
    # float32 cannot hold this noise, so the variance is not the exact one.
    assert "FAILED" in jostle("validate --trajectories 999 --precision single --x0 0 --noise 1e-30", code=1).stdout


def test_without_a_gpu_only_the_cuda_back_end_fails(jostle):
    hidden = {"env": {**os.environ, "CUDA_VISIBLE_DEVICES": ""}}
    assert "cuda  none: " in jostle("devices", **hidden).stdout
    assert "on cpu" in jostle("run --trajectories 3e7", **hidden).stderr
    assert re.search("driver|CUDA_VISIBLE_DEVICES|no CUDA", jostle("run --backend cuda", code=1, **hidden).stderr)


def test_a_full_stdout_is_a_failure(jostle):
    with open("/dev/full", "w") as full:
        assert subprocess.run(jostle.words("run --trajectories 9"), stdout=full, check=False).returncode == 1


def test_a_terminal_shows_progress_and_ctrl_c_exits_130(jostle):
    ours, theirs = pty.openpty()
    process = jostle.start(f"{ENDLESS} --output a.csv", stderr=theirs)
    shown = b""
    while b"left" not in shown:
        shown += os.read(ours, 1000)
    process.send_signal(signal.SIGINT)
    assert process.wait(timeout=60) == 130
    assert os.listdir() == []
    os.close(ours)
    os.close(theirs)


def test_final_states_open_in_numpy(jostle):
    study = "--x0 [1,2] --sweep lr=0.01,0.1 --trajectories 700 --first-trajectory 9 --stop x[0]<-0.62"
    result = json.loads(jostle(f"run {study} --final all.npy --format json").stdout)
    final = np.load("all.npy")
    assert final["x"].shape == (2, 700, 2)
    assert (final["stop_step"] >= 0).sum(axis=1).tolist() == result["passage"]["stopped"]
    for index in range(5):
        jostle(f"run {study} --shard {index}/5 --output {index}.json --final {index}.npy")
    assert np.concatenate([np.load(f"{index}.npy") for index in range(5)], axis=1).tobytes() == final.tobytes()


def test_shards_never_replace_each_others_final_states(jostle):
    for _ in range(2):
        jostle("run --trajectories 2000 --shard 0/3 --output 0.json --final f.npy")
    assert (
        "a name of its own"
        in jostle("run --trajectories 2000 --shard 1/3 --output 1.json --final f.npy", code=2).stderr
    )
    assert np.load("f.npy").shape == (768,)


def test_a_flag_overrides_the_files_sweep_but_not_its_own(jostle):
    Path("a.toml").write_text('sweep = ["beta=0,0.5", "lr=0.1,0.2"]\ntrajectories = 1\nbounds = [-1, 9]')
    assert json.loads(jostle("run --config a.toml --beta 0.3 --format json").stdout)["study"]["sweep"] == ["lr=0.1,0.2"]
    assert "note: lr is swept" in jostle("run --sweep lr=0.1,0.2 --lr 0.5 --trajectories 1").stderr


def test_the_manual_lists_every_flag(jostle):
    manual = (ROOT / "docs/reference.md").read_text()
    flags = set(
        re.findall(r"^  (--[\w-]+)", jostle("run --help").stdout + jostle("replay --help").stdout, re.MULTILINE)
    )
    assert len(flags) > 40
    assert [flag for flag in flags if f"`{flag}" not in manual] == []


@pytest.mark.parametrize(("page", "fewest"), [("tour", 11), ("exits", 2)])
def test_the_commands_of_the_manual_run(jostle, page, fewest):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL))
    assert script.count("jostle ") >= fewest
    path = {**os.environ, "PATH": f"{Path(jostle.program).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-e", "-c", script], capture_output=True, text=True, env=path, check=False)
    assert done.returncode == 0, done.stderr


def test_the_commands_of_the_readme_give_its_output_and_its_picture(jostle):
    text = (ROOT / "README.md").read_text()
    commands = re.findall(r"^jostle (?:.*\\\n)*.*", text, re.MULTILINE)
    assert len(commands) == 2
    path = {**os.environ, "PATH": f"{Path(jostle.program).parent}:{os.environ['PATH']}"}
    printed = subprocess.check_output(["bash", "-e", "-c", "\n".join(commands)], text=True, env=path)
    assert printed == re.search(r"```text\n(.*?)```", text, re.DOTALL)[1]
    assert Path("run.svg").read_bytes() == (ROOT / "docs/images/run.svg").read_bytes()
