import json
import shlex
import subprocess
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs" / "rules.md"


def figures(jostle, words):
    command = [jostle.program, *words, "--trajectories", "100", "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["observables"]


def test_each_printed_optimizer_is_ready_to_copy(jostle):
    lines = jostle("optimizers").stdout.splitlines()
    assert len(lines) == 28
    for heading, options in zip(lines[::2], lines[1::2], strict=True):
        name, _, flag = heading.split(":")[0].partition(" with ")
        extra = ["--dampening", "0.3"] if flag == "--dampening" else []
        named = ["--optimizer", name, *(extra or flag.split())]
        assert figures(jostle, ["run", *shlex.split(options), *extra]) == figures(jostle, ["run", *named]), heading


@pytest.mark.parametrize("line", [line for line in MANUAL.read_text().splitlines() if line.startswith("jostle run")])
def test_the_manuals_rules_run(jostle, line):
    assert "null" not in json.dumps(figures(jostle, shlex.split(line, comments=True)[1:]))


def test_a_config_file_holds_a_rule_as_lines_or_as_an_array(jostle):
    lines = ["x -= lr*sign(beta*m + (1-beta)*g)  # the step", "m = 0.99*m + (1-0.99)*g"]
    Path("a.toml").write_text("state = ['m=0']\r\nupdate = '''\r\n" + "\r\n".join(lines) + "\r\n'''\r\n")
    Path("b.toml").write_text(f"state = 'm = 0'\nupdate = {json.dumps(lines)}\n")
    expected = figures(jostle, ["run", "--optimizer", "lion", "--observe", "x"])
    for name in "a.toml", "b.toml":
        assert figures(jostle, ["run", "--config", name]) == expected


def test_flags_replace_a_files_optimizer_and_its_states_one_by_one(jostle):
    Path("a.toml").write_text("optimizer = 'adam'\nstate = ['a = 1', 'b=2']\ntrajectories = 1\n")
    study = json.loads(jostle("run --config a.toml --state a=3 --update x-=a*b --format json").stdout)["study"]
    assert study["state"] == ["b=2", "a=3"]
