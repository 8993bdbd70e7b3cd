import json
from itertools import pairwise
from xml.etree import ElementTree

import pytest

import flowbss as fb
from flowbss.views.labels import FAULT, SCALE

SVG = "{http://www.w3.org/2000/svg}"


def words(element):
    return " ".join("".join(text.itertext()) for text in element.iter(f"{SVG}text"))


def picture(graph):
    return ElementTree.fromstring(graph._repr_svg_())


def marked(root, attribute, colour):
    """The titles of the boxes drawn in a colour."""
    boxes = [group for group in root.iter(f"{SVG}g") if group.get("class") == "node"]
    return [
        words(box).split()[0] for box in boxes if any(part.get(attribute) == colour for part in box.iter())
    ]


def test_the_hotspot_alone_is_darkest():
    root = picture(fb.load("mobile"))
    assert marked(root, "fill", SCALE[-1][2]) == ["ica"]
    for expected in ("bins=64", "513 × 2 × 2", "Share of operations"):
        assert expected in words(root)


def test_a_broken_graph_is_drawn_with_its_fault():
    root = picture(fb.load("mobile", {"filler.in.demixing": "ica"}, strict=False))
    assert marked(root, "stroke", FAULT) == ["filler"]
    assert "needs aligned" in words(root)


@pytest.mark.parametrize("text", ["<b>x</b>", 'a"];b', "\\N\\G\\n\\", "&amp;&x;", "a\x1b[0m\0", "é{|}"])
def test_users_text_stays_text(text, tmp_path):
    nodes = {f"id{text}": {"type": "stft"}}
    data = {"version": 1, "extends": "mobile", "description": f"about{text}", "nodes": nodes}
    (tmp_path / "g.yaml").write_text(json.dumps(data))
    shown = words(picture(fb.load(tmp_path / "g.yaml", strict=False))).split()
    spelled = text.replace("\x1b", "\\x1b").replace("\0", "\\x00")
    assert f"about{spelled}" in shown
    assert f"id{spelled}" in shown


@pytest.mark.parametrize(
    ("suffix", "start"), [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")]
)
def test_formats_need_no_system_graphviz(suffix, start, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    fb.load("mobile").render(tmp_path / f"g.{suffix}")
    assert (tmp_path / f"g.{suffix}").read_bytes().startswith(start)


LETTERS = """() => [...document.querySelectorAll(".node")].map((box) => [...box.querySelectorAll("text")].flatMap(
  (text) => [...text.textContent].map((_, n) => text.getExtentOfChar(n)).map((at) => [text.y.baseVal[0].value, at.x, at.x + at.width])
))"""


def test_subscripts_do_not_collide_in_a_browser(browser):
    page = browser.new_page()
    page.set_content(fb.load("mobile")._repr_svg_())
    assert page.locator("[baseline-shift]").count() > 10
    for letters in page.evaluate(LETTERS):
        assert all(b[1] > a[2] - 0.1 for a, b in pairwise(letters) if a[0] == b[0])
    page.close()
