"""A published model, pinned by its hash: a file that the user names, or a copy in the cache of the Hugging Face hub."""

import hashlib
import logging
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from ..confinement import named_path, trusted
from ..errors import FlowbssError

NONE = "none"  # in place of a file: go without
PATIENCE = 5.0  # seconds without a byte, after which a download is given up
GLANCE = 0.05  # seconds between looks at a download
# It has a process of its own, since the client retries for minutes and no thread can be stopped. Small chunks let
# a slow download show its progress.
DOWNLOAD = """
import signal, sys
from huggingface_hub import constants, hf_hub_download
constants.DOWNLOAD_CHUNK_SIZE = 8192
repository, file, revision, cache, again = sys.argv[1:]
signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that it removes what is half written
print("started", flush=True)
try:
    hf_hub_download(repository, file, revision=revision, cache_dir=cache, force_download=bool(again), token=False)
except Exception as error:
    print(getattr(error, "strerror", None) or type(error.__cause__ or error).__name__)
    sys.exit(1)
"""
PRIVATE = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}


@dataclass(frozen=True)
class Pretrained:
    """One file of one revision of a repository on the hub. Once it is in the cache, nothing touches the network.

    Its methods take the file that the user `named`, if any. The environment `variable` may name one too.
    """

    name: str
    repository: str
    revision: str
    file: str
    sha256: str
    size: int  # bytes
    variable: str

    def declined(self, named: str | None = None) -> bool:
        return self._named(named).lower() == NONE

    def fetch(self, named: str | None = None) -> str:
        """Download it if need be, trying once in a process. Gives why it cannot be had, or nothing if it can."""
        if self.declined(named):
            return f"`{NONE}` is named as its file"
        if self._named(named):
            self._check(self._location(named))
            return ""
        return "" if self._is(self._location()) else _download(self, hub_cache())

    def path(self, named: str | None = None) -> Path:
        """Its file, with the hash checked."""
        if failure := self.fetch(named):
            fix = f"Set {self.variable} to a copy of {self.file} from {self.repository}."
            raise FlowbssError(f"{self.name} cannot be had, since {failure}.", fix)
        return self._location(named) if named else trusted(self._location())

    def _named(self, named: str | None) -> str:
        return named or os.environ.get(self.variable, "")

    def _location(self, named: str | None = None) -> Path:
        if named:
            return named_path(named)
        if preset := self._named(None):
            return Path(os.path.expanduser(preset))  # noqa: PTH111, since Path's own raises for an unknown user
        return self._folder(hub_cache()) / "snapshots" / self.revision / self.file

    def _folder(self, cache: Path) -> Path:
        return cache / f"models--{self.repository.replace('/', '--')}"

    def _is(self, path: Path) -> bool:
        with suppress(OSError):
            facts = path.stat()
            return facts.st_size == self.size and _digest(path.absolute(), facts.st_mtime_ns) == self.sha256
        return False

    def _check(self, path: Path) -> None:
        if not self._is(path):
            fault = f"is not {self.name}" if os.access(path, os.R_OK) else "is missing or cannot be read"
            fix = f"Name a copy of {self.file} from {self.repository}, whose SHA-256 is {self.sha256}, or `{NONE}`."
            raise FlowbssError(f"the model {path} {fault}.", fix)


def hub_cache() -> Path:
    """Where the hub's client keeps its files, as its manual states. Asking the client would cost its import."""
    get = os.environ.get
    home = get("HF_HOME") or f"{get('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    folder = get("HF_HUB_CACHE") or get("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    return Path(os.path.expandvars(os.path.expanduser(folder))).absolute()  # noqa: PTH111


@lru_cache(maxsize=8)
def _digest(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _download(model: Pretrained, cache: Path) -> str:
    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        return "HF_HUB_OFFLINE is set"
    path = model._location()
    try:
        model._folder(cache).mkdir(parents=True, exist_ok=True)
        logging.getLogger("flowbss").warning(
            "Downloading %s (%.0f MB) from Hugging Face into %s, on the first run only. No sound is sent.",
            *(model.name, model.size / 1e6, cache),
        )
        failure = _watched(model, cache, again=path.exists())
    except OSError as error:
        return f"{cache} cannot be written ({error.strerror})"
    return "" if model._is(path) else failure or "what was downloaded has the wrong hash"


def _watched(model: Pretrained, cache: Path, again: bool) -> str:
    """The client runs for as long as the model's folder changes, be it by another process's download."""
    arguments = [model.repository, model.file, model.revision, str(cache), "again" if again else ""]
    command, pipe = [sys.executable, "-P", "-c", DOWNLOAD, *arguments], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=subprocess.DEVNULL, env=os.environ | PRIVATE
    ) as client:
        try:
            assert client.stdout
            client.stdout.readline()
            before = earlier = _sizes(model._folder(cache))
            changed = time.monotonic()
            while client.poll() is None:
                time.sleep(GLANCE)
                if (sizes := _sizes(model._folder(cache))) != before:
                    before, changed = sizes, time.monotonic()
                if max({*sizes} - {*earlier}, default=0) > model.size:
                    return "the hub sends another file"
                if time.monotonic() - changed > PATIENCE:
                    return f"the hub sent nothing for {PATIENCE:g} s"
            cause = client.stdout.read().decode(errors="replace").strip() or "no huggingface_hub"
            return f"the download failed ({cause})" if client.returncode else ""
        finally:
            client.terminate()
            with suppress(subprocess.TimeoutExpired):
                client.wait(10 * GLANCE)
            client.kill()


def _sizes(folder: Path) -> list[int]:
    """Of the files that are whole, and of those on their way."""
    with suppress(OSError):  # one was just moved
        return [path.stat().st_size for path in folder.glob("blobs/*")]
    return []
