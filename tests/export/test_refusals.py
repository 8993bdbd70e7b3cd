"""A node that cannot be exported is named, with its line and the reason."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import flowbss as fb


def library(state, x):
    return lfilter([1, 1], [1], x)


def growing(state, x):
    state.append(x)


def unbounded(state, x):
    return np.zeros(int(x[0, 0]))


def overwriting(state, x):
    x[0] = 0


def raising(state, x):
    raise fb.FlowbssError("no.", "")


def counting(state, x):
    return [sample for sample in x[0] if sample > 0]


def tally():
    CALLS.append(1)
    return len(CALLS) // 9


def remembering(state, x):
    return x * tally()


def axisless(state, x):
    total = alias = np.array(x[0, 0]); total += 1  # fmt: skip  # noqa: E702
    return x * alias


CALLS = []
REASONS = {
    axisless: "this array without axes",
    remembering: "is changed as the sound comes",
    library: "it calls lfilter, which has no translation",
    growing: "a new part of the state is made from the sound",
    unbounded: "has no bound",
    overwriting: "it writes to its input",
    raising: "an error is raised",
    counting: "depends on the sound",
}


def first_time(state, x):
    if state:
        return x
    state.append(np.zeros(1))
    return 2 * x


def lengthening(state, x):
    state.append(None)
    return x * (len(state) > 9)


class Faulty(fb.FrameNode):
    """Runs one of the functions above."""

    type = "test.faulty"
    way: str

    def start(self):
        return []

    def step(self, state, audio: fb.Audio) -> fb.Audio:
        return replace(audio, data=WAYS[self.way](state, audio.data))

    def plan(self, audio):
        return audio

    def cost(self):
        return fb.Ops()


WAYS = {function.__name__: function for function in (*REASONS, first_time, lengthening)}


def refusal(function, folder):
    node = {"type": "test.faulty", "way": function.__name__, "in": {"audio": "input"}}
    with pytest.raises(fb.FlowbssError) as refused:
        fb.load("mobile", {"mine": node, "stft.in.audio": "mine"}).export(folder)
    assert not folder.exists()
    return refused.value.message


@pytest.mark.parametrize("function", REASONS)
def test_by_name_and_line(function, tmp_path):
    message = refusal(function, tmp_path / "c")
    assert message.startswith(
        f"{__file__}:{inspect.getsourcelines(function)[1] + 1}: mine (test.faulty) cannot"
    )
    assert REASONS[function] in message


@pytest.mark.parametrize("function", [first_time, lengthening])
def test_a_first_call_unlike_the_others_is_not_taken_for_all(function, tmp_path):
    message = refusal(function, tmp_path / "c")
    assert "something else after its first call" in message
    assert message.startswith(f"{__file__}:{inspect.getsourcelines(Faulty.step)[1]}: ")
