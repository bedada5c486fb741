"""Shards, ranks and killed runs all write the files of one plain run."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

STUDY = (
    "run --loss (x^2-1)^2/4 --x0 -1 --noise 1 --sweep lr=0.01:0.03:3 --stop x>1.7 --histogram x --quantiles 0.5"
    " --average x --first-trajectory 100 --record-every 50000"
)
SHORT = f"{STUDY} --trajectories 3001 --steps 200"
LONG = f"{STUDY.replace('--histogram x', '--histogram x=-2:2:9')} --trajectories 600 --steps 600000 --beta 0.5"


def outputs(stem, final=True):
    return f"--output {stem}.csv --output {stem}.json --plot {stem}.svg" + f" --final {stem}.npy" * final


def test_shards_merge(jostle, files):
    jostle(f"{SHORT} {outputs('whole', final=False)}")
    for index in range(3):
        jostle(f"{SHORT} --shard {index}/3 --output part{index}.json")
    jostle(f"merge part2.json part0.json part1.json {outputs('merged', final=False)}")
    assert len(files("whole*")) == 5
    assert files("merged*") == files("whole*")
    assert "missing: 1" in jostle("merge part0.json part2.json", code=2).stderr
    assert "would overwrite" in jostle("merge part0.json part1.json part2.json --output part0.json", code=2).stderr


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_ranks_write_once_what_one_process_does(jostle, files, ranks):
    expected = jostle(f"{SHORT} {outputs('whole')} --format csv")
    done = jostle(f"{SHORT} {outputs('ranks')} --format csv", ranks=ranks)
    assert done.stdout == expected.stdout
    assert done.stderr.count(f"on {ranks} ranks" if ranks > 1 else "on cpu") == 1
    assert files("ranks*") == files("whole*")


def test_more_ranks_than_work(jostle):
    line = "run --trajectories 1 --format json"
    assert jostle(line, ranks=3).stdout == jostle(line).stdout


def test_a_slow_rank_hands_its_work_to_a_fast_one(jostle):
    line = "run --trajectories 2e8 --record-every 50 --format json"
    slow = jostle.words(f"{line} --backend reference --threads 1", ranks=1)
    job = [*slow, ":", "-n", "1", *jostle.words(f"{line} --mpi --backend cpu")]
    done = subprocess.run(job, capture_output=True, text=True, timeout=100, check=True)
    assert done.stdout == jostle(line).stdout
    assert "2 ranks (1 on reference (1 thread); 1 on cpu" in done.stderr


def test_ranks_divide_the_cores_that_they_may_use(jostle):
    cores = len(os.sched_getaffinity(0))
    line = "run --trajectories 2e7 --output a.csv"
    assert f"{cores} thread" in jostle(line, ranks=1).stderr
    assert f"{max(cores // 2, 1)} thread" in jostle(line, ranks=2).stderr
    launcher, *rest = jostle.words(line, ranks=1)
    bound = subprocess.run([launcher, "--bind-to", "hwthread", *rest], capture_output=True, text=True, check=True)
    assert "1 thread" in bound.stderr


def test_a_failing_rank_ends_the_job_with_its_message(jostle):
    endless = "run --steps 1e10 --record-every 1e9 --trajectories 1e4"
    healthy = jostle.words(endless, ranks=1)
    for fault, message in (("--backend cuda --device 999", "rank 1: "), ("--seed 1", "not that of rank 0")):
        job = [*healthy, ":", "-n", "1", *jostle.words(f"{endless} --mpi {fault}")]
        done = subprocess.run(job, capture_output=True, text=True, timeout=100, check=False)
        assert done.returncode in (1, 2)
        assert done.stderr.count(message) == 1
    assert "does not exist" in jostle(f"{endless} --output absent/a.csv", ranks=2, code=2).stderr


def test_another_mpis_launcher_is_caught(jostle):
    loopback = {"OMPI_MCA_btl": "self", "OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_ess_singleton_isolated": "1"}
    done = jostle("run --mpi --output a.csv", code=2, env={**os.environ, **loopback, "PMI_SIZE": "4"})
    assert "started 4 processes" in done.stderr
    done = jostle("run --mpi --output a.csv", code=2, env={**os.environ, **loopback, "PMIX_RANK": "3"})
    assert "several processes" in done.stderr
    assert os.listdir() == []


def test_only_a_job_needs_mpis_libraries(jostle):
    Path("broken").mkdir()
    Path("broken/libmpi.so.40").write_text("no library")
    environment = {**os.environ, "LD_LIBRARY_PATH": "broken"}
    jostle("run --trajectories 10", env=environment)
    assert "cannot load MPI" in jostle("run --mpi", code=1, env=environment).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_checkpoint(jostle, files, stop):
    jostle(f"{LONG} {outputs('whole')}")
    line = f"{LONG} {outputs('resumed')} --checkpoint state"
    process = jostle.start(f"{line} --backend reference")
    while not files("*.partial"):
        time.sleep(0.005)
    process.send_signal(stop)
    process.communicate()
    assert process.returncode == 130
    assert Path("state").exists()
    jostle(line)
    assert files("resumed*") == files("whole*")


def test_a_checkpoint_moves_between_numbers_of_ranks(jostle, files):
    jostle(f"{LONG} {outputs('whole')}")
    line = f"{LONG} {outputs('resumed')} --checkpoint state --checkpoint-every 0.05"
    process = jostle.start(f"{line} --backend reference", ranks=3)
    jostle.wait_for("state", process)
    process.terminate()
    process.communicate()
    assert not Path("resumed.json").exists()
    assert "2 ranks" in jostle(line, ranks=2).stderr
    assert files("resumed*") == files("whole*")


def test_killed_runs_resume(jostle, files):
    started = time.monotonic()
    jostle(f"{LONG} {outputs('whole')}")
    lifetime = time.monotonic() - started
    moments = random.Random(1)
    kills = 0
    while kills < (100 if os.environ.get("JOSTLE_LONG") == "1" else 4):
        line = f"{LONG} {outputs('resumed')} --checkpoint state --checkpoint-every 0.002"
        process = jostle.start(f"{line} --threads {moments.randint(1, 3)}")
        time.sleep(moments.uniform(0, 1.2) * lifetime)
        process.kill()
        process.communicate()
        kills += process.returncode == -signal.SIGKILL
        jostle(line)
        for leftover in Path().glob("*.tmp"):
            leftover.unlink()
        assert files("resumed*") == files("whole*")
        for path in [Path("state"), *Path().glob("resumed*")]:
            path.unlink()


RARE = (
    "run --loss (x^2-1)^2/4 --x0 -1 --beta 0 --noise 0.9 --stop over=x>=0 --rare over --steps 900 --record-every 300 "
    "--trajectories 70000 --sweep lr=0.04,0.05"
)


def test_a_rare_exit_has_the_same_bytes_on_ranks_and_after_interruptions(jostle, files):
    jostle(f"{RARE} --output a.json")
    jostle(f"{RARE} --threads 1 --output b.json", ranks=3)
    process = jostle.start(f"{RARE} --threads 1 --checkpoint state --checkpoint-every 0.2 --output c.json")
    jostle.wait_for("state", process)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=10)
    assert process.returncode == 130
    assert "resumed at" in jostle(f"{RARE} --threads 2 --checkpoint state --output c.json").stderr
    assert len(files("[abc].json")) == 3
    assert len(set(files("[abc].json"))) == 1
