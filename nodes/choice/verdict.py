from collections.abc import Callable

import numpy as np
from pydantic import Field

import flowbss as fb

from ..meeting.people import People
from ..metrics.crowding import Crowding
from .overlap import Overlap

SAMPLE = 16  # seconds: ICA is tried on a clip this short, and on as much of a longer recording
ARRAY_ORDER = 20  # the dimensions that array-plus keeps
SECONDS_A_MICROPHONE = 0.35  # that array-plus needs to refine its filters
MOST_AT_ONCE = 16  # that babble takes
TURNS = 0.5  # of the speech in solos of a second or more makes a conversation
SOME_TURNS, SOLO_SECONDS = 0.3, 10  # or this part, if it comes to so long: enough to learn the overlaps from
# How alike the echoes of one moment and the next must be: to have seats at all, to trust them, and to be
# steadier than two talkers at once ever are.
DISTINCT, SURE, ALONE = 0.3, 0.58, 0.7
PLAINLY = 0.2  # the median overlap at which a short clip needs no second opinion
BOTH = 0.15  # a window with more of it holds two talkers
OFTEN = 0.35  # and this part of such windows is no accident
ONE_VOICE = 0.15  # of `alike`: twice the most that two separated voices showed
FRAME, HARMONICS = 0.064, (100, 2000)  # seconds that resolve a voice's harmonics, and the Hz that hold most


class Verdict(fb.Node):
    """Rules that classify a recording: people who take turns, talk at once, or one alone.

    It asks for evidence only as it needs it. A short recording of two microphones is separated by `pair`, and any
    other is tried on a sample.
    """

    type = "verdict"
    equation = r"\text{turns, one voice, or all at once}"

    linear: bool = Field(False, description="Keep to the graphs that separate with fixed matrices.")

    def run(
        self,
        audio: fb.Context,
        people: Callable[[], People],
        pair: Callable[[], fb.Audio],
        pair_overlap: Callable[[], Overlap],
        pair_crowding: Callable[[], Crowding],
        trial: Callable[[], fb.Audio],
        trial_overlap: Callable[[], Overlap],
        trial_crowding: Callable[[], Crowding],
        early_crowding: Callable[[], Crowding],
        late_crowding: Callable[[], Crowding],
    ) -> fb.Choice:
        mics, seconds, sources = audio.microphones, audio.seconds or 0, audio.sources
        short_pair = mics == 2 and seconds <= SAMPLE and (sources or 2) == 2
        separated, overlap = (pair, pair_overlap) if short_pair else (trial, trial_overlap)
        crowding = [pair_crowding if short_pair else trial_crowding]
        if seconds > 1.5 * SAMPLE:  # one who moves would seem a crowd in one half only
            crowding += [early_crowding, late_crowding]
        at_once = fb.Choice(linear_graph(mics, seconds), "the talkers speak at once")
        crowd = fb.Choice("babble", "more talkers than microphones speak at once")

        def crowded() -> bool:
            return all(each().sure for each in crowding)

        def together() -> float:
            return float(np.median(overlap().together))

        if self.linear:
            if (sources or 0) > mics:
                message = f"fixed filters cannot separate {sources} talkers with {mics} microphones."
                raise fb.FlowbssError(message, "Leave out --filters.")
            return fb.Choice(at_once.name, "linear filters were asked for")
        if sources == 1:
            return fb.Choice("meeting", "there is one talker")
        if short_pair and together() > PLAINLY and not crowded():
            return at_once
        heard = people()
        # In a short or unsteady recording the seats may be mixes of people who all talk at once. ICA tells.
        sure = heard.steadiness > SURE and seconds > SAMPLE
        if heard.found > 1 and heard.steadiness > DISTINCT:
            enough = heard.turn_taking > SOME_TURNS and heard.solo_seconds > SOLO_SECONDS
            # Someone who has the floor only briefly would be lost to a graph that expects everybody all the time.
            guest = heard.found > 2 and heard.solo_seconds > SOLO_SECONDS / 2 and seconds > 2 * SAMPLE
            if guest and mics == 2 and not sources and heard.turn_taking < SOME_TURNS / 2:
                note = (
                    "Besides two people who talk at once, a further voice is heard, and has no file of its own. "
                    f"For that, give --sources {heard.found}."
                )
                return fb.Choice(at_once.name, at_once.reason, notes=(note,))
            if guest or ((heard.turn_taking > TURNS or enough) and (sure or together() < BOTH)):
                return fb.Choice("meeting", f"{heard.found} people take turns")
        if sources and sources > max(mics, MOST_AT_ONCE):
            message = f"{sources} talkers at once are too many for {mics} microphones."
            raise fb.FlowbssError(message, f"Give at most {MOST_AT_ONCE}, or leave the count out.")
        if sources:
            return crowd if sources > mics else at_once
        if heard.found == 1:
            # ICA splits a talker who moves, but its outputs then hardly ever speak at once.
            apart = together() < PLAINLY / 4 and np.mean(overlap().together > BOTH) < OFTEN
            steady = heard.steadiness > (SURE if apart else ALONE) and together() < PLAINLY
            split = not steady and heard.steadiness > SURE and alike(separated()) > ONE_VOICE
            if steady or split or (mics == 2 and not overlap().together.any()):
                return fb.Choice("meeting", "one person speaks")
        return crowd if mics == 2 and crowded() else at_once

    def plan(self, audio: fb.Shape) -> fb.Shape:
        mics, seconds = round(audio.microphones.value), (audio.samples / audio.rate).value
        sources = 0 if "uncounted" in audio.facts else audio.sources.value
        possible = {
            linear_graph(mics, seconds): sources <= mics,
            "meeting": True,
            "babble": sources <= MOST_AT_ONCE,
        }
        return audio.given(among=tuple(name for name, may in possible.items() if may))

    def cost(self) -> fb.Ops:
        return fb.Ops()


def linear_graph(mics: int, seconds: float) -> str:
    if mics == 2:
        return "pair"
    return "brief" if seconds < SECONDS_A_MICROPHONE * min(mics, ARRAY_ORDER) else "array"


def alike(audio: fb.Audio) -> float:
    """How two outputs' magnitudes go together, bin by bin. Near 0 for two voices, and more for one that ICA split."""
    y, size = audio.data, round(FRAME * audio.context.rate)
    if len(y) < 2:
        return 0
    frames = y[:, : y.shape[1] // size * size].reshape(2, -1, size) * np.hanning(size)
    levels = abs(np.fft.rfft(frames)[..., slice(*(round(FRAME * hertz) for hertz in HARMONICS))])
    a, b = levels - levels.mean(axis=1, keepdims=True)
    return float(np.mean((a * b).sum(axis=0) / np.sqrt((a**2).sum(axis=0) * (b**2).sum(axis=0) + 1e-60)))
