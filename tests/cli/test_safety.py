"""Nothing that was typed is ignored, no work is lost, and memory follows the result."""

import json
import os
import re
import resource
import signal
import stat
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ENDLESS = "run --steps 1e10 --record-every 1e9 --trajectories 32"


def study_of(jostle, line):
    return json.loads(jostle(f"run --trajectories 1 {line} --format json").stdout)["study"]


def test_repeated_options_add_up_or_say_which_is_used(jostle):
    assert study_of(jostle, "--quantiles 0.05 --quantiles 0.5,0.95")["quantiles"] == [0.05, 0.5, 0.95]
    done = jostle("run --trajectories 9 --plot a.svg --plot b.svg --lr 0.1 --lr 0.2 --format json")
    assert sorted(os.listdir()) == ["a.svg", "b.svg"]
    assert json.loads(done.stdout)["study"]["lr"] == 0.2
    assert "note: lr is given more than once" in done.stderr
    walk = "run --trajectories 1e4 --curvature 0 --x0 0 --beta 0 --lr 1 --noise 1 --steps 1000 --format json"
    result = json.loads(jostle(f"{walk} --stop x<-3 --stop x>3").stdout)
    assert result["passage"]["restricted_mean"] == [pytest.approx(13.11, abs=0.005)]


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ("--loss a*x^2 --param a=1 --param a=2", "the last, a=2, is used"),
        ("--loss a*x^2 --param a=9 --sweep a=1,2", "a is swept"),
        ("--checkpoint-every 5", "no work is saved"),
        ("--backend cpu --device 1", "device is not used"),
    ],
)
def test_an_option_without_effect_gets_a_note(jostle, options, note):
    assert note in jostle(f"run --trajectories 1 {options}").stderr


def test_a_param_replaces_the_files_sweep(jostle):
    Path("a.toml").write_text('loss = "a*x^2"\nsweep = ["a=1,2"]\nzip = true\nstop = ["x<0", "x>9"]')
    study = study_of(jostle, "--config a.toml --param a=3")
    assert (study["param"], study.get("sweep"), study["stop"]) == (["a=3"], None, ["x<0", "x>9"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a" + ".a" * 200_000 + " = 1", "the limit is 20000"),
        ("a = {" + '"=".' * 200_000 + "b = 1}", "the limit is 20000"),
        ("1" + ".1" * 200_000 + " = 1", "the limit is 20000"),
        ("seed = 9007199254740993.0", "without the point"),
    ],
    ids=["letters", "quoted", "digits", "seed"],
)
def test_a_config_that_cannot_be_read_rightly_is_refused(jostle, text, message):
    Path("a.toml").write_text(text)
    assert message in jostle("run --config a.toml", code=2).stderr


@pytest.mark.parametrize("shared", ["--final f.npy", "--checkpoint state", "--shard 0/1 --output part.json"])
def test_a_second_run_on_the_same_file_is_refused_at_once(jostle, files, shared):
    first = jostle.start(f"{ENDLESS} {shared}")
    while not files("*-lock"):
        time.sleep(0.005)
    time.sleep(0.05)
    assert "another run is writing" in jostle(f"{ENDLESS} {shared} --seed 1", code=2).stderr
    assert first.poll() is None
    first.kill()
    first.communicate()
    jostle(f"run --trajectories 9 {shared}")
    assert not files("*-lock")


def test_saved_work_is_not_replaced_by_other_work(jostle, files):
    jostle("run --trajectories 999 --shard 0/2 --output part.json --checkpoint state.json")
    before = files("*.json")
    assert "holds shard 0/2" in jostle("run --trajectories 999 --shard 1/2 --output part.json", code=2).stderr
    assert "is a part" in jostle("run --output part.json", code=2).stderr
    assert "is a checkpoint" in jostle("run --output state.json", code=2).stderr
    assert files("*.json") == before


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU])
def test_a_schedulers_signal_saves_the_checkpoint(jostle, number):
    process = jostle.start(f"{ENDLESS} --checkpoint state")
    jostle.wait_for("state.jostle-lock", process)
    process.send_signal(number)
    assert "resumes from state" in process.communicate()[1]
    assert (process.returncode, os.listdir()) == (130, ["state"])


def limited(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


def test_a_checkpoint_that_cannot_be_saved_does_not_cost_the_output(jostle):
    line = "run --trajectories 1000 --steps 9 --histogram x=0:9:1000 --checkpoint other --output b.json"
    done = jostle(line, **limited(resource.RLIMIT_FSIZE, 1 << 16))
    assert done.stderr.count("The checkpoint was not saved: cannot write other") == 1
    assert json.loads(Path("b.json").read_text())["count"] == [1000] * 10


def test_a_result_that_cannot_be_written_goes_to_a_temporary_file(jostle):
    os.mkdir("spare")
    line = "run --trajectories 9 --steps 99 --histogram x=0:9:99 --output a.csv"
    done = jostle(line, code=1, env={**os.environ, "TMPDIR": "spare"}, **limited(resource.RLIMIT_FSIZE, 1 << 16))
    spare = re.search(r"the result is in (\S+) instead", done.stderr)[1]
    assert json.loads(Path(spare).read_text())["count"] == [9] * 100


def test_a_link_to_a_file_that_does_not_exist_yet_is_followed(jostle):
    os.mkdir("far")
    os.symlink("far/target.csv", "link.csv")
    jostle("run --trajectories 9 --stop x<0 --output link.csv")
    assert Path("link.csv").is_symlink()
    assert (os.listdir("far"), Path("link.cells.csv").exists()) == (["target.csv"], True)


def test_a_partial_file_is_no_more_readable_than_the_one_it_replaces(jostle, files):
    Path("f.npy").touch(mode=0o600)
    process = jostle.start(f"{ENDLESS} --final f.npy")
    while not files("*.partial"):
        time.sleep(0.005)
    assert stat.S_IMODE(next(Path().glob("*.partial")).stat().st_mode) == 0o600
    process.terminate()
    process.communicate()


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-", "2>&- >&- <&-"])
def test_a_broken_stderr_costs_nothing(jostle, redirection):
    line = f"{jostle.program} run --trajectories 9 --lr 0.1 --sweep lr=1,5 --steps 999 --output a.csv --final f.npy"
    assert subprocess.run(f"{line} {redirection}", shell=True, check=False).returncode == 0
    assert np.load("f.npy").shape == (2, 9)
    assert Path("a.csv").read_text().startswith("lr,step")


@pytest.mark.parametrize("line", ["devices", "--help", "--version", "validate --trajectories 9"])
def test_every_command_fails_on_a_full_stdout(jostle, line):
    with open("/dev/full", "w") as full:
        assert subprocess.run(jostle.words(line), stdout=full, check=False).returncode == 1


def test_a_part_whose_keys_were_sorted_merges(jostle):
    jostle("run --trajectories 9 --loss a*x^2 --param a=1 --shard 0/1 --output part.json")
    expected = jostle("merge part.json --format json").stdout
    text = json.dumps(json.loads(Path("part.json").read_text()), sort_keys=True, indent=1)
    Path("part.json").write_text(text.replace('"v0": 0.0', '"v0": 0'))
    assert jostle("merge part.json --format json").stdout == expected


def peak_megabytes(jostle, line):
    """By sampling, since the usage that wait4 gives starts from the peak of the parent."""
    process = jostle.start(f"{line} --threads 2 --output a.json")
    peak = 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = max(peak, int(found[1]) if found else 0)
        time.sleep(0.002)
    assert process.returncode == 0, process.communicate()[1]
    process.communicate()
    return peak / 1e3


def test_memory_follows_the_size_of_the_result(jostle):
    # With its range given, the histogram takes 33 to 49 MB, by how the threads happen to share it.
    assert peak_megabytes(jostle, "run --steps 1e4 --trajectories 1000 --histogram x") < 90
    assert peak_megabytes(jostle, "run --trajectories 1e4 --steps 1e4 --quantiles 0.5") < 100


def test_the_guard_sees_the_jobs_own_limit(jostle):
    done = jostle("run --trajectories 1 --steps 1e7", code=2, **limited(resource.RLIMIT_AS, 1 << 30))
    assert "this job is limited to 1.07 GB; raise record_every" in done.stderr
