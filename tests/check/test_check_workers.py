import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from check_helpers import cli, corridor, process, project, rules, statuses, write  # noqa: F401

from mdpsym import check

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and process groups")


class Fatal:
    """A model that kills the worker that receives it."""

    def __reduce__(self):
        return signal.raise_signal, (signal.SIGKILL,)


def test_results_do_not_depend_on_jobs(run):
    """In processes of their own, because only one thread of a process may limit BLAS."""
    for length in (150, 3, 10, 5, 4):
        write(f"m/{length}.json", corridor(length))
    write("m/bad.json", "{")
    alone, together = (run("check", "m", "--json", *jobs).stdout for jobs in ((), ("--jobs", 2)))
    assert alone == together and len(json.loads(alone)["results"]) == 6


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_dying_worker_is_an_error_for_its_model_alone(jobs):
    result = check(corridor(4), Fatal(), corridor(5), corridor(3), jobs=jobs)
    assert list(statuses(result).values()) == ["pass", "error", "fail", "pass"]
    assert rules(result) == ["crash", "aligned"]


def test_a_file_that_only_a_worker_read_is_not_overwritten():
    write("a.tra", "2 2\n0 1 1\n1 0 1\n")
    labels = '0="init"\n0: 0\n'
    write("a.lab", labels)
    run = cli("a.tra", "--jobs", 1, "--output", "a.lab")
    assert "is an input" in run.stderr and Path("a.lab").read_text() == labels


def test_standard_input_is_read_here_and_standard_output_is_no_model():
    with Path("out.json").open("w") as output:
        write("a.json", corridor(4))
        running = process("-", ".", "--jobs", "2", "--json", stdin=subprocess.PIPE, stdout=output)
        running.communicate(json.dumps(corridor(5)))
    results = json.loads(Path("out.json").read_text())["results"]
    assert [(one["source"], one["status"]) for one in results] == [("-", "fail"), ("a.json", "pass")]


def test_ctrl_c_is_quiet_and_leaves_no_worker():
    os.mkfifo("endless.json")
    running = process("endless.json", "sample:ring", "--jobs", "2", start_new_session=True)
    # This opens once a worker is reading the pipe.
    with Path("endless.json").open("w"):
        os.killpg(running.pid, signal.SIGINT)
        # The workers share the command's output, so that ends only when they are gone.
        assert running.communicate(timeout=30) == ("", "Interrupted.\n")
    assert running.returncode == 130
