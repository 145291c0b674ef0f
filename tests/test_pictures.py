"""Plots, and the HTML page in a real browser."""

import json
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET
from html import unescape

import numpy as np
import pytest
from examples import line
from matplotlib.image import imread

import mdpsym
from mdpsym.render.pictures.states import states_figure
from mdpsym.render.pictures.sweep import sweep_figure

NAMES = ["$a$", r"$\frac{", "<b>", "<script>document.title='ran'</script>", "a&b", "日本", "goal"]
AWKWARD = {"name": "</title><i>$x$", "states": NAMES, "transitions": line(6).tolist(), "start": "$a$"}
RESULTS = {
    "map": lambda: mdpsym.analyze("sample:cliff"),
    "by state": lambda: mdpsym.analyze(AWKWARD),
    "reversible": lambda: mdpsym.analyze("sample:four-rooms-open"),
    "indefinite": lambda: mdpsym.analyze("sample:w-to-2w"),
    "no chain": lambda: mdpsym.analyze(line(3), terminal="none"),
    "search": lambda: mdpsym.search("sample:corridor", objective="sparse"),
    "sweep": lambda: mdpsym.sweep("sample:baird"),
    "simulate": lambda: mdpsym.simulate("sample:corridor", method=["expected", "td", "features"], runs=4),
    "diverging": lambda: mdpsym.simulate("sample:baird"),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_each_result_can_be_drawn(kind, tmp_path):
    mdpsym.plot(RESULTS[kind](), tmp_path / "picture.png")
    assert 0.002 < (imread(tmp_path / "picture.png")[..., :3] < 0.9).mean() < 0.7


def test_vector_formats_are_valid_and_repeatable(tmp_path):
    report = mdpsym.analyze(AWKWARD)
    for name in ("a.svg", "b.svg", "a.PDF"):
        mdpsym.plot(report, tmp_path / name)
    assert ET.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")


def test_a_state_lands_on_its_cell():
    report = mdpsym.analyze({"transitions": [[0.9, 0.1], [0.9, 0.1]], "grid": [[5, 2], [6, 4]]})
    picture = states_figure(report).axes[0].images[0].get_array().filled(np.nan)
    np.testing.assert_allclose(10**picture, [[0.9, np.nan, np.nan], [np.nan, np.nan, 0.1]])


def test_the_shaded_range_is_the_aligned_one():
    axes = sweep_figure(mdpsym.sweep(line(10), start=0)).axes
    spans = [
        (patch.get_x(), patch.get_x() + patch.get_width()) for panel in axes[:2] for patch in panel.patches
    ]
    np.testing.assert_allclose(spans, [(0, 0.945), (0.33951, 1)], atol=1e-4)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_in_a_browser(run, tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(AWKWARD))
    assert run("analyze", "model.json", "--html", "page.html").returncode == 0
    probe = """<iframe src="page.html" onload="const page = this.contentDocument;
        document.body.textContent = JSON.stringify({
            title: page.title, text: page.body.innerText, width: page.images[0].naturalWidth,
            injected: page.querySelectorAll('script, b, i').length,
            links: [...page.querySelectorAll('[src], [href]')].map(e => (e.src || e.href).slice(0, 5))
        })"></iframe>"""
    (tmp_path / "probe.html").write_text(probe)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    flags += f" allow-file-access-from-files dump-dom user-data-dir={tmp_path / 'profile'}"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=90, check=True).stdout
    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert "can raise E" in seen["title"] and "</title><i>$x$" in seen["text"] and "<b>" in seen["text"]
    assert seen["width"] > 500 and (seen["injected"], seen["links"]) == (0, ["data:"])
