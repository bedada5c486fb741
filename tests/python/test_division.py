"""Shards, checkpoints and devices: however the work is split, the bytes are those of one run."""

import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jostle
from studies import ENDLESS, RICH, ignore_notes, small_studies

pytestmark = ignore_notes


@settings(max_examples=20)
@given(small_studies, st.integers(1, 7).flatmap(lambda count: st.permutations(range(count))))
def test_merged_shards_equal_one_run(study, order):
    with tempfile.TemporaryDirectory() as folder:
        parts = [Path(folder, f"{index}.json") for index in order]
        reports = [jostle.simulate_shard((i, len(order)), part, **study) for i, part in zip(order, parts, strict=True)]
        assert jostle.merge(iter(parts)).to_json() == jostle.simulate(**study).to_json()
    assert sum(report.trajectories for report in reports) == study["trajectories"]


def test_parts_from_python_and_the_command_mix(command, tmp_path):
    jostle.simulate_shard("0/2", tmp_path / "0.json", trajectories=1000)
    with pytest.raises(ValueError, match="missing: 1"):
        jostle.merge(tmp_path / "0.json")
    command("run", "--trajectories=1000", "--shard=1/2", "--output", tmp_path / "1.json")
    assert jostle.merge(tmp_path.glob("*.json")).to_json() == jostle.simulate(trajectories=1000).to_json()
    with pytest.raises(ValueError, match="shard is 2/2"):
        jostle.simulate_shard((2, 2), tmp_path / "2.json")


def test_a_shard_writes_the_final_states_of_its_own_trajectories(tmp_path):
    report = jostle.simulate_shard((1, 2), tmp_path / "part.json", **RICH, final=tmp_path / "part.npy")
    whole = jostle.simulate(**RICH, keep_final=True).final
    assert 0 < report.first_trajectory == RICH["trajectories"] - report.trajectories
    np.testing.assert_array_equal(np.load(tmp_path / "part.npy")["x"], whole.x[..., report.first_trajectory :])


def interrupt(_):
    signal.raise_signal(signal.SIGINT)


def test_an_interrupted_run_resumes_to_the_same_bytes(tmp_path):
    # The reference back end is slow enough to be caught on the way, and the cpu one finishes.
    study = {"trajectories": 3000, "steps": 1e5, "record_every": 1e4}
    files = {"checkpoint": tmp_path / "work", "final": tmp_path / "final.npy"}
    with pytest.raises(KeyboardInterrupt):
        jostle.simulate(**study, **files, backend="reference", threads=1, progress=interrupt)
    resumed, whole = jostle.simulate(**study, **files), jostle.simulate(**study, keep_final=True)
    assert 0 < resumed.report.updates < whole.report.updates
    assert resumed.to_json() == whole.to_json()
    np.testing.assert_array_equal(np.load(files["final"])["x"], whole.final.x)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    with pytest.raises(ValueError, match="study"):
        jostle.simulate(**study, **files, seed=1)


def test_sigterm_saves_the_checkpoint_and_then_ends_the_process(interpreter, tmp_path):
    script = f"""
        import signal, sys, jostle
        jostle.simulate(**{ENDLESS}, checkpoint=sys.argv[1], progress=lambda _: signal.raise_signal(signal.SIGTERM))
    """
    assert interpreter(script, tmp_path / "work").returncode == -signal.SIGTERM
    assert (tmp_path / "work").stat().st_size > 0


@pytest.mark.parametrize("device", [0, [0, 0], "all"])
def test_devices_give_the_same_bytes_or_the_reason_there_are_none(device):
    machine = jostle.devices()
    if machine.gpus:
        assert jostle.simulate(**RICH, device=device).to_json() == jostle.simulate(**RICH, backend="cpu").to_json()
    else:
        with pytest.raises(RuntimeError) as caught:
            jostle.simulate(**RICH, device=device)
        assert machine.why_no_gpu in str(caught.value)
