"""The manual's commands run and print what it shows, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", ["README.md", "docs/walkthrough.md", "docs/sweep.md"])
def test_commands_print_what_is_shown(run, page):
    assert blocks(page, "console")
    for block in blocks(page, "console"):
        command, *shown = block.splitlines()
        done = run(*shlex.split(command.removeprefix("$ mdpsym")))
        printed = done.stdout.splitlines()
        if shown[-1] == "...":
            printed[len(shown) - 1 :] = ["..."]
        assert (done.returncode, printed) == (0, shown)


def test_ci_runs_the_readmes_test_command():
    assert blocks("README.md", "sh")[0].splitlines()[1] in (ROOT / ".ci/run").read_text("utf-8")


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = blocks("docs/python.md", "python")
    exec(example, {})
    assert (tmp_path / "cliff.png").exists()


def test_links_lead_to_files():
    links = [
        page.parent / target
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    ]
    assert links and [link for link in links if not link.exists()] == []
