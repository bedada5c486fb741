"""Living in a Python process: threads, signals, forks, imports and the progress bar."""

import os
import signal
import sys
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import pytest

import jostle
from studies import ENDLESS


class Enough(Exception):
    pass


def give_up(_):
    raise Enough


@pytest.mark.parametrize(
    "call",
    [
        lambda: jostle.simulate(**ENDLESS),
        lambda: jostle.simulate(trajectories=32, steps=1e10, record_every=1e10, histogram="x", backend="cpu"),
        lambda: jostle.exact(steps=1e10, record_every=1e10),
        lambda: jostle.replay(steps=1e10, record_every=1e10),
        lambda: jostle.validate(**ENDLESS),
    ],
    ids=["simulate", "pilot", "exact", "replay", "validate"],
)
def test_ctrl_c_ends_a_call_and_the_next_one_works(call):
    # The timer's thread needs the GIL, so the call ends only if it has released it.
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        call()
    assert jostle.simulate(trajectories=10).count[-1] == 10


def test_ctrl_c_ends_a_save_and_leaves_the_old_file(tmp_path):
    result = jostle.simulate(steps=2e6, trajectories=2)
    path = tmp_path / "run.json"
    path.write_text("as it was")
    threading.Timer(0.005, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        result.save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["as it was"]


def test_threads_run_studies_side_by_side():
    def run(seed):
        return jostle.simulate(seed=seed, trajectories=2e4).to_json()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(8))) == [run(seed) for seed in range(8)]


def test_a_progress_function_sees_the_end_and_may_raise():
    seen = []
    jostle.simulate(trajectories=10, progress=seen.append)
    assert (seen[-1].fraction, seen[-1].seconds_left) == (1, 0)
    with ThreadPoolExecutor(1) as pool, pytest.raises(Enough):
        pool.submit(jostle.simulate, **ENDLESS, progress=give_up).result()


@pytest.mark.parametrize(
    ("place", "progress", "stream"),
    [
        ("terminal", None, "err"),
        ("notebook", None, "out"),
        ("pipe", True, "err"),
        ("pipe", None, None),
        ("terminal", False, None),
    ],
)
def test_the_bar_shows_where_someone_is_watching(capsys, monkeypatch, place, progress, stream):
    monkeypatch.setattr("jostle._progress._QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    if place == "notebook":
        shell = types.SimpleNamespace(kernel=object())
        monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    jostle.simulate(trajectories=10, progress=progress)
    for name, text in capsys.readouterr()._asdict().items():
        assert ("100.0%" in text and text.endswith(" \r")) if name == stream else text == ""


def test_importing_loads_neither_the_extras_nor_cuda(interpreter):
    process = interpreter(
        """
        import sys, jostle
        assert not {"matplotlib", "pandas", "xarray"} & set(sys.modules)
        libraries = open("/proc/self/maps").read()
        assert "libjostle" in libraries and "libcuda" not in libraries and "libnvrtc" not in libraries
        """
    )
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize("progress", [False, True])
def test_the_interpreter_exits_cleanly_while_a_daemon_thread_runs(interpreter, progress):
    process = interpreter(
        f"""
        import threading, jostle
        running = threading.Event()
        def work():
            while True:
                jostle.simulate(trajectories=1e4, backend="cpu", progress={progress})
                running.set()
        threading.Thread(target=work, daemon=True).start()
        running.wait()
        """
    )
    assert process.returncode == 0, process.stderr


def test_the_interpreter_exits_cleanly_while_a_daemon_thread_is_in_its_callback(interpreter):
    process = interpreter(
        """
        import threading, time, jostle
        inside = threading.Event()
        def report(progress):
            inside.set()
            while True:
                time.sleep(1e-4)
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        slow_exit = SlowExit()
        options = {"trajectories": 1e11, "backend": "cpu", "progress": report}
        threading.Thread(target=jostle.simulate, kwargs=options, daemon=True).start()
        inside.wait()
        """
    )
    assert process.returncode == 0, process.stderr


def test_a_forked_child_works_after_cpu_runs(interpreter):
    process = interpreter(
        """
        import multiprocessing, jostle
        study = {"trajectories": 1e5, "threads": 2, "backend": "cpu"}
        parent = jostle.simulate(**study)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(jostle.simulate, (), study).to_json() == parent.to_json()
        """
    )
    assert process.returncode == 0, process.stderr


def test_a_forked_child_cannot_have_the_gpu_of_its_parent(interpreter):
    if not jostle.devices().gpus:
        pytest.skip("needs a GPU")
    process = interpreter(
        """
        import multiprocessing, jostle
        jostle.simulate(backend="cuda")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply(jostle.simulate, (), {"backend": "cuda"})
        """
    )
    assert "RuntimeError" in process.stderr
    assert "'spawn'" in process.stderr
