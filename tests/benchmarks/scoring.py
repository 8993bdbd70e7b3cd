"""What the benchmarks share: a scene's sound, the processor time of a call, and the score of its outputs."""

import time
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

import flowbss as fb
from flowbss.audio import open_recording
from flowbss_nodes.metrics import measures

ENOUGH = 0.5  # seconds. A call is not timed again once its runs add up to this.


@contextmanager
def one_thread():
    with threadpool_limits(1), fb.one_core():
        yield


def heard(folder):
    """A scene folder's mixture (sample, channel), its rate, and its images (talker, sample, channel)."""
    recording = open_recording([folder])
    return recording.read(), recording.rate, np.array([image.read() for image in recording.images])


def timed(function, *arguments, runs=3):
    """What a call gives, and the least processor time of up to `runs` runs."""
    times = []
    while len(times) < runs and sum(times) < ENOUGH:
        began = time.process_time()
        result = function(*arguments)
        times.append(time.process_time() - began)
    return result, min(times)


def score(sources, mics, mix, images):
    """The SDR gain, and the SI-SDR less the SDR, as means over all true talkers.

    A talker without an output of their own is scored on the one most like them.
    """
    assert np.isfinite(sources).all()
    alone = images[:, :, mics].transpose(0, 2, 1)
    own, rows = dict(measures.match(alone, sources.T)), []
    for talker, image in enumerate(alone):
        output = own[talker] if talker in own else measures.si_sdr(image, sources.T).argmax()
        after, before = measures.sdr(image[output], [sources[:, output], mix[:, mics[output]]])
        rows.append((after - before, measures.si_sdr(image[output], sources[:, output]) - after))
    return np.mean(rows, axis=0)


def measure(method, mix, rate, images, runs=3):
    """The `score` and the seconds of a function from (audio, rate, talkers) to sources and their microphones."""
    (sources, mics), seconds = timed(method, mix, rate, len(images), runs=runs)
    return *score(sources, mics, mix, images), seconds


def in_turns(ours, theirs, folders):
    """`measure` as (method, figure, scene). The methods take turns, so that a busy spell slows them alike."""
    for mix, rate, images in map(heard, folders):  # loads the kernels, some of which few scenes need
        for method in ours:
            method(mix, rate, len(images))
    with one_thread():
        rows = [[measure(method, *scene) for method in (*ours, *theirs)] for scene in map(heard, folders)]
    return np.transpose(rows, (1, 2, 0))
