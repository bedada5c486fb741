"""Data and array params through flags and config files."""

from pathlib import Path

import numpy as np

STUDY = "--loss softplus(-y*dot(a,s*x)) --x0 0 --batch 2 --order reshuffle --trajectories 20 --steps 9"
TABLES = "--data a=t.csv:p:q --data y=t.csv:label --param s=@s.npy"


def write_tables():
    Path("t.csv").write_text("p,q,label\n1,2,1\n3,-1,-1\n0.5,0,1\n")
    np.save("s.npy", [1, 0.5])


def test_flags_config_files_and_ranks_agree(jostle):
    write_tables()
    expected = jostle(f"run {STUDY} {TABLES} --format json").stdout
    Path("study.toml").write_text('data = ["a=t.csv:0:1", "y=missing.csv"]\nparam = ["s=[1,0.5]"]\n')
    assert jostle(f"run {STUDY} --config study.toml --data y=t.csv:2 --format json").stdout == expected
    assert jostle(f"run {STUDY} {TABLES} --format json", ranks=2).stdout == expected


def test_an_output_never_replaces_a_table(jostle, files):
    write_tables()
    before = files("*")
    for output in ("--output t.csv", "--final ./s.npy"):
        assert "which its output would overwrite" in jostle(f"run {STUDY} {TABLES} {output}", code=2).stderr
    assert files("*") == before


def test_a_sweep_replaces_a_batch_of_all_rows(jostle):
    write_tables()
    swept = f"run {STUDY} {TABLES} --sweep batch=1,2"
    assert jostle(swept.replace("--batch 2", "--batch all")).stdout == jostle(swept).stdout
