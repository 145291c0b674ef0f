import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

import mdpsym
from mdpsym.linalg import matrices, structure

settings.register_profile(
    "quick",
    max_examples=12,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


def _treat_as_large(monkeypatch):
    for function in ("analyze", "search", "score", "sweep"):
        getattr(mdpsym, function)
    for name, module in list(sys.modules.items()):
        for limit in ("EXACT_STATES", "SMALL"):
            if name.startswith(("mdpsym.analysis", "mdpsym.chain", "mdpsym.linalg")) and hasattr(
                module, limit
            ):
                monkeypatch.setattr(module, limit, 0)
    monkeypatch.setattr(matrices, "_SPARSE_SHARE", 2)


@pytest.fixture(params=["small", "factored", "iterative"])
def route(request, monkeypatch):
    """Send a small model down each route that a large one could take, where an oracle can still follow."""
    if request.param != "small":
        _treat_as_large(monkeypatch)
    if request.param == "iterative":
        monkeypatch.setattr(structure.Structure, "suits_factoring", False)
    return request.param


@pytest.fixture
def run(tmp_path):
    """Run the command line in an empty folder."""

    def run(*arguments, **more):
        command = [sys.executable, "-m", "mdpsym", *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False, **more
        )

    return run
