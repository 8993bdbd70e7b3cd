"""The excerpt of a long conversation keeps the good samples of each seat."""

import numpy as np
from scipy.signal import fftconvolve

import flowbss as fb
from support.conversations import response, speech

RATE, PIECE = 8000, 12288  # the samples that the excerpt keeps or drops as one


def test_pieces_that_resemble_nothing_do_not_push_out_the_seats():
    """Two seats speak in two of three pieces. The third hops among random echoes, and so has no look-alike."""
    rng, seats = np.random.default_rng(0), [response(degrees, RATE, 0.25) for degrees in (-40, 35)]
    dry, pieces = speech(100, RATE, 0)[0], []
    for number in range(60):
        rooms = [seats[number % 3]] if number % 3 < 2 else rng.standard_normal((4, 200, 2))
        parts = np.split(dry[number * PIECE :][:PIECE, None], len(rooms))
        wet = [
            fftconvolve(x, room / np.linalg.norm(room), axes=0)[: len(x)]
            for x, room in zip(parts, rooms, strict=True)
        ]
        pieces.append(np.concatenate(wet) + 1e-3 * dry.std() * rng.standard_normal((PIECE, 2)))
    audio = fb.Audio(fb.Context(RATE, 2), np.float32(np.concatenate(pieces).T), (0, 1))
    nodes = fb.load("meeting", {"excerpt.seconds": 20}).nodes
    excerpt = nodes["excerpt"].run(spectra=nodes["listen"].run(audio=audio))
    kinds = np.bincount(np.intp(excerpt.speech.times * RATE // PIECE) % 3, minlength=3)
    assert kinds[:2].min() > kinds[2]
