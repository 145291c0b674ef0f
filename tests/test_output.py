"""Output loses nothing: not a log, not an input, not a file's privacy, and not the news of a failure."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import mdpsym
from mdpsym.cli import build_app
from mdpsym.files import write_atomically

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's shell and devices")

RING = {"transitions": [[0, 1, 0], [0, 0, 1], [1, 0, 0]], "rewards": [1, 0, 0]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shell(script):
    function = f'mdpsym() {{ {shlex.quote(sys.executable)} -m mdpsym "$@"; }}'
    return subprocess.run(
        ["bash", "-c", f"{function}; {script}"], capture_output=True, text=True, check=False
    )


def cli(command):
    return CliRunner().invoke(build_app(command.split()), command.split())


@pytest.mark.parametrize(
    "script",
    [
        "echo old > log; {} /dev/stdout >> log; echo new >> log",
        "echo old > log; {} log >> log; echo new >> log",
        "(echo old; {} /dev/stdout; echo new) > log",
        "(echo old >&3; {} /dev/fd/3; echo new >&3) 3> log",
        "(echo old; {} /dev/stdout; echo new) | cat > log",
        "mkfifo pipe; {} pipe >/dev/null & (echo old; cat pipe; echo new) > log",
    ],
)
def test_a_stream_keeps_what_came_before_and_after(script):
    shell(script.format("mdpsym analyze sample:ring --output"))
    first, *report, last = Path("log").read_text().splitlines()
    assert (first, json.loads("".join(report))["alignment"]["verdict"], last) == ("old", "aligned", "new")


def test_an_archive_can_go_down_a_pipe_and_the_rest_nowhere():
    shell("mdpsym analyze sample:ring --arrays /dev/stdout --output /dev/null | cat > v.npz")
    assert np.load("v.npz")["mu"] == pytest.approx([1 / 12] * 12)


@pytest.mark.parametrize(
    "script",
    [
        "ulimit -f 1; PYTHONUNBUFFERED=1 mdpsym analyze sample:cliff --json > r.json",
        "mdpsym check sample:corridor --isolated > /dev/full",
        "mdpsym check sample:corridor --isolated >&-",
        "mdpsym check sample:corridor --isolated --output /dev/full",
        "mdpsym --help > /dev/full",
    ],
)
def test_output_that_is_cut_short_is_exit_2(script):
    done = shell(script)
    assert done.returncode == 2 and "cannot write" in done.stderr and done.stderr.count("\n") == 1


def test_an_error_that_cannot_be_shown_is_still_exit_2():
    assert shell("mdpsym --no-such-option 2> /dev/full").returncode == 2


def test_a_failed_write_leaves_the_old_file():
    done = shell("echo old > r.json; ulimit -f 1; mdpsym analyze sample:cliff --output r.json")
    assert (done.returncode, [path.read_text() for path in Path().iterdir()]) == (2, ["old\n"])


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o750])
def test_a_file_keeps_its_permissions_throughout(mode):
    (path := Path("r.json")).touch()
    path.chmod(mode)
    with write_atomically(path) as stream:
        assert os.fstat(stream.fileno()).st_mode & 0o777 == mode
        stream.write(b"new")
    assert (path.stat().st_mode & 0o777, path.read_text()) == (mode, "new")


def test_a_new_file_gets_the_usual_permissions():
    Path("usual").touch()
    with write_atomically(Path("new")):
        pass
    assert Path("new").stat().st_mode == Path("usual").stat().st_mode


@pytest.fixture
def no_work(monkeypatch):
    """Inputs on disk, and a failure for whoever goes on to find μ."""
    Path("m.json").write_text(json.dumps(RING))
    Path("v.json").write_text("[1, 2, 3]")
    os.link("m.json", "same.json")
    monkeypatch.setattr("mdpsym.chain.builder.ChainBuilder.weights", lambda *_: pytest.fail("work began"))
    yield
    assert (json.loads(Path("m.json").read_text()), Path("v.json").read_text()) == (RING, "[1, 2, 3]")


@pytest.mark.parametrize(
    "command",
    [
        "analyze m.json --arrays same.json",
        "analyze m.json --weighting v.json --output v.json",
        "search m.json --output ./m.json",
        "sweep m.json --html m.json",
        "score m.json --error v.json --output v.json",
        "simulate m.json --csv m.json",
        "hunt m.json --save m.json",
        "convert m.json same.json",
        "check . --isolated --output m.json",
        "check sample:ring m.json --isolated --weighting v.json --output v.json",
    ],
)
def test_an_output_that_names_an_input_is_refused_before_the_work(no_work, command):
    done = cli(command)
    assert done.exit_code == 2 and "is an input" in done.stderr


def test_a_first_estimate_is_an_input():
    Path("m.json").write_text(json.dumps(RING))
    Path("v.json").write_text("[1, 2, 3]")
    assert "is an input" in cli("simulate m.json --init v.json --csv v.json").stderr
    assert Path("v.json").read_text() == "[1, 2, 3]"


def test_a_file_on_standard_input_is_an_input(no_work):
    assert "is an input" in shell("mdpsym analyze - --output m.json < m.json").stderr


def test_python_refuses_before_the_work_too(no_work, monkeypatch):
    monkeypatch.setattr("mdpsym.formats.write_model", lambda *_: pytest.fail("work was done"))
    for call in (lambda: mdpsym.hunt("m.json", save="same.json"), lambda: mdpsym.convert("m.json", "m.json")):
        with pytest.raises(mdpsym.InputError, match="is an input"):
            call()


def test_a_folder_is_refused_before_the_work(no_work):
    assert "is a folder" in cli("analyze m.json --output .").stderr
    done = cli("check m.json --isolated --baseline no/b.json --update-baseline")
    assert "does not exist" in done.stderr
