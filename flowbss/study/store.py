"""Finished cases, a small file each, named by all that went into them."""

import json
import uuid
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

from ..kernels import library
from ..signals import Real


@dataclass(frozen=True)
class Store:
    folder: Path

    def _path(self, scene: str, variant: str) -> Path:
        return self.folder / scene / f"{variant}.json"

    def audio(self, scene: str, variant: str) -> Path:
        return self._path(scene, variant).with_suffix(".wav")

    def get(self, scene: str, variant: str) -> dict[str, Any] | None:
        """None if the case has not been run, or if its file did not survive a power cut."""
        try:
            case = json.loads(self._path(scene, variant).read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return case if isinstance(case, dict) and case.get("version") == 1 else None

    def put(self, scene: str, variant: str, case: dict[str, Any]) -> None:
        _write(self._path(scene, variant), json.dumps({"version": 1, **case}).encode())

    def put_audio(self, scene: str, variant: str, talkers: Real, rate: int) -> None:
        """(sample, talker)"""
        library("soundfile").write(sound := BytesIO(), talkers, rate, "FLOAT", format="WAV")
        _write(self.audio(scene, variant), sound.getvalue())


def _write(path: Path, content: bytes) -> None:
    """The file appears whole or not at all, even if two workers write it at once."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
    draft.write_bytes(content)
    draft.replace(path)
