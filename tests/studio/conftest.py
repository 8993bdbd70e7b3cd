import re
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest


class Served:
    """`flowbss studio` in a process of its own, on a free port of loopback."""

    def __init__(self, folder, *arguments):
        pytest.importorskip("nicegui")
        self.folder = folder
        self.process = subprocess.Popen(
            [sys.executable, "-m", "flowbss", "studio", "--no-browser", *map(str, arguments)],
            cwd=folder,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = re.search(r"http://\S+", self.process.stdout.readline())[0]
        self.port = urlsplit(self.address).port
        self.origin = f"http://127.0.0.1:{self.port}"

    def stop(self):
        """As Ctrl-C does. Gives what else it printed."""
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGINT)
            try:
                self.printed = self.process.communicate(timeout=20)[0]
            finally:
                self.process.kill()
        return self.printed


@pytest.fixture
def studio(tmp_path):
    """Starts studios in `tmp_path`, with the command's arguments."""
    started = []

    def start(*arguments):
        started.append(Served(tmp_path, *arguments))
        return started[-1]

    yield start
    for served in started:
        served.stop()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One studio for all the tests of a file."""
    served = Served(tmp_path_factory.mktemp("studio"))
    yield served
    served.stop()
