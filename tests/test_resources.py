"""Memory limits, and the thread count of the caller's BLAS."""

import os
import subprocess
import sys

import gallery
import pytest

import mdpsym
from mdpsym import limits

MIB = 2**20


def test_a_job_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr("mdpsym.limits._ALWAYS_FITS", 0)
    monkeypatch.setattr("mdpsym.limits._available", lambda: MIB)
    with pytest.raises(mdpsym.LimitError, match="GiB"):
        mdpsym.analyze(gallery.build("dense", 1000))


def version_2(folder, limit):
    return {
        f"{folder}/memory.max": limit,
        f"{folder}/memory.current": 150 * MIB,
        f"{folder}/memory.stat": f"anon 1\ninactive_file {50 * MIB}",
    }


VERSION_1 = {
    "memory/memory.limit_in_bytes": 200 * MIB,
    "memory/memory.usage_in_bytes": 150 * MIB,
    "memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {50 * MIB}",
}


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", version_2(".", 200 * MIB)),
        ("0::/job/step", version_2("job", 200 * MIB) | version_2("job/step", "max")),
        ("5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/", VERSION_1),
    ],
    ids=["container", "cluster job", "container, version 1"],
)
def test_a_control_group_limits_the_memory(membership, files, tmp_path, monkeypatch):
    """Each group allows 200 MiB and uses 150, of which 50 are cache."""
    for name, content in {"own": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "_GROUPS", tmp_path)
    assert limits.fits_in_memory(100 * MIB) and not limits.fits_in_memory(101 * MIB)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")
@pytest.mark.parametrize("kind", ["-v", "-d"])
def test_the_limit_of_the_process_counts(kind, tmp_path):
    def within(size, *arguments):
        limited = [
            "sh",
            "-c",
            f'ulimit {kind} {size // 1024} && exec "$@"',
            "sh",
            sys.executable,
            "-m",
            "mdpsym",
        ]
        return subprocess.run(
            [*limited, *arguments], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    too_little = within(120 * MIB, "check", "sample:ring", "--isolated")
    assert too_little.returncode == 2 and "ulimit" in too_little.stderr
    with (tmp_path / "large.json").open("wb") as stream:
        stream.truncate(200 * MIB)
    done = within(800 * MIB, "check", "sample:ring", "large.json", "--isolated")
    assert done.returncode == 2 and "GiB are free" in done.stdout and "1 passed" in done.stdout


def test_callers_that_overlap_leave_blas_as_it_was():
    """In a process of its own, because a limit that a test sets would keep other threads from setting one."""
    script = """
import threading
from threadpoolctl import threadpool_info
from mdpsym.linalg.threads import one_blas_thread
import scipy.linalg

def show():
    print(max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"))

def first_in_and_first_out():
    with one_blas_thread():
        show()
        entered.set()
        may_leave.wait()

entered, may_leave = threading.Event(), threading.Event()
show()
(other := threading.Thread(target=first_in_and_first_out)).start()
entered.wait()
with one_blas_thread():
    may_leave.set()
    other.join()
show()
"""
    two = {**os.environ, "OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    before, within, after = subprocess.check_output([sys.executable, "-c", script], env=two).split()
    assert (within, after) == (b"1", before)
