"""Who speaks on a stream, and from where, as far as its graph does not say."""

import math
from dataclasses import replace

import numpy as np

from ..node import FrameNode, node_types
from ..signals import Audio, Real, Speaking
from .runner import StreamRunner

EVERY = 0.1  # seconds from one call of the node to the next, since a hop may be tiny


class LiveLevels:
    """The `speaking.level` node beside a stream. It is `needless` once the graph has given a direction of its own."""

    def __init__(self, runner: StreamRunner) -> None:
        node = node_types()["speaking.level"]()
        assert isinstance(node, FrameNode)
        self._node, self._state, self._context, self._channels = (
            node,
            node.start(),
            runner.context,
            runner.live,
        )
        self._every = math.ceil(EVERY * runner.context.rate / runner.hop - 1e-9) * runner.hop
        self.room, self.needless = self._every, False  # the samples until the next call
        self._talkers, self._heard = list[Real](), list[Real]()
        self._says_who, self._azimuths = runner.says_who, np.full((runner.talkers, 1), np.nan)

    def add(self, talkers: Real, heard: Real, own: Speaking | None, final: bool) -> Speaking | None:
        """Who speaks, given the next (sample, talker) and (sample, channel) and the graph's `own` word on them."""
        if own:
            untold = np.logical_and.accumulate(np.isnan(own.azimuth).all(axis=0))
            own = replace(own, azimuth=np.where(untold, self._azimuths, own.azimuth))
            self.needless = not untold.all()
        by_level = self._measure(talkers, heard, final)
        if by_level and by_level.azimuth.size:
            self._azimuths = by_level.azimuth[:, -1:]
        return own if self._says_who else by_level

    def _measure(self, talkers: Real, heard: Real, final: bool) -> Speaking | None:
        self._talkers.append(talkers)
        self._heard.append(heard)
        self.room -= len(heard)
        if self.room and not final:
            return None
        sounds = np.concatenate(self._talkers).T, np.concatenate(self._heard).T[self._channels]
        self._talkers, self._heard, self.room = [], [], self._every
        chunks = (Audio(self._context, data, tuple(range(len(data))), final=final) for data in sounds)
        speaking: Speaking = self._node.step(self._state, *chunks)
        return speaking
