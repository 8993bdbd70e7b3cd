"""Starting and ending `flowbss studio`."""

import socket
import subprocess
import sys

import pytest

from flowbss import FlowbssError
from flowbss.cli import app


def refusal(*arguments):
    with pytest.raises(FlowbssError) as raised:
        app(["studio", "--no-browser", *arguments], standalone_mode=False)
    return str(raised.value)


def test_without_the_extra_it_names_it(monkeypatch):
    monkeypatch.setattr("flowbss.cli.studio.find_spec", lambda name: None)
    assert "flowbss[studio]" in refusal()


@pytest.mark.slow
def test_other_commands_import_none_of_it():
    code = "import sys, flowbss.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"nicegui", "flowbss.studio", "starlette", "uvicorn"} & set(modules)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mobil", "Did you mean mobile?"),
        ("broken.yaml", "broken.yaml"),
        ("../outside.yaml", "outside"),
        ("mobile ../outside.yaml", "leads outside"),
        ("mobile missing.wav", "missing.wav"),
        ("mobile text.wav", "text.wav"),
        ("mobile --nodes missing.py", "not a Python file"),
        ("--lesson 99", "no lesson 99"),
        ("mobile --lesson 1", "its own graph"),
    ],
)
def test_a_bad_start_is_refused_and_leaves_nothing(arguments, message, tmp_path, monkeypatch):
    pytest.importorskip("nicegui")
    (folder := tmp_path / "work").mkdir()
    (tmp_path / "outside.yaml").write_text("version: 1\nextends: mobile\n")
    (folder / "broken.yaml").write_text("nodes: [")
    (folder / "text.wav").write_text("no sound")
    monkeypatch.chdir(folder)
    monkeypatch.setattr("flowbss.studio.server._application", lambda *_: pytest.fail("it would serve"))
    assert message in refusal(*arguments.split())
    assert {path.name for path in folder.iterdir()} == {"broken.yaml", "text.wav"}


@pytest.mark.slow
def test_a_taken_port_is_named():
    pytest.importorskip("nicegui")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} is taken" in refusal("--port", str(port))
