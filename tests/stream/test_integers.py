"""A stream scales integers by their type, and says when the samples do not suit it."""

import numpy as np
import pytest

import flowbss as fb


@pytest.mark.parametrize(
    ("kind", "bits", "noted"),
    [
        ("int16", 16, False),
        ("int32", 32, False),
        ("int32", 16, True),
        ("int64", 16, False),
        ("int64", 32, True),
    ],
)
def test_samples_of_another_width_than_their_type_get_a_note(kind, bits, noted):
    sound = np.random.default_rng(0).uniform(-0.5, 0.5, (2000, 2)) * 2 ** (bits - 1)
    stream = fb.load("mobile-live").stream(8000)
    for chunk in (sound[:0], sound, 0 * sound):
        stream.process(chunk.astype(kind))
    assert any(kind in note for note in stream.notes) == noted
