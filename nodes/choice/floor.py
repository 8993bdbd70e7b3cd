from collections.abc import Callable

import numpy as np
from pydantic import Field

import flowbss as fb

from ..activity.voices import STEP, Voices
from ..counter.third import Third
from ..meeting.people import People
from ..metrics.crowding import Crowding
from ..persons.judge import DOUBT, Persons, in_doubt, overlap

MOSTLY = 0.5  # of the speech
SELDOM = (
    0.1  # of the speech with two voices: the network hears about that in a lone talker, and more in any crowd
)
BOTH = 0.15  # of `Persons.together`: leakage and echoes leave less, and two who both speak about 0.4
BRIEF = 16  # seconds: in less, seats may be mixes of people who all talk at once
LEARNABLE = 5  # seconds of solos, from which `meeting` can learn how people sound
SOMETIMES = 0.15  # of the speech in solos: people who all talk at once leave each other less
SURE = 0.58  # of `People.steadiness`: the echoes of one moment and the next are then those of one seat
VOICE = 1  # seconds: the network takes a lone talker for another for less
MOST_AT_ONCE = 16  # that `babble` takes
DENOISE = fb.Choice("together", "one person speaks, in noise that can be cancelled")


class Floor(fb.Node):
    """Overlap detection that picks a graph: do people take turns, or talk at once?

    It has three kinds of evidence, each computed only if it is needed: the overlap that `voices` detects, the talkers
    that `meeting` finds by their positions, and the persons among the outputs of a trial separation. The last is the
    most expensive, and overrules the others.
    """

    type = "choice.floor"
    equation = r"\text{voices} \rightarrow \text{seats} \rightarrow \text{separated persons}"

    linear: bool = Field(
        False, description="Pick only graphs with fixed matrices, and keep all their outputs."
    )

    def run(
        self,
        audio: fb.Context,
        voices: Callable[[], Voices],
        people: Callable[[], People],
        persons: Callable[[], Persons],
        crowding: Callable[[], Crowding],
        third: Callable[[], Third],
    ) -> fb.Choice:
        mics, sources = audio.microphones, audio.sources or 0
        if self.linear:
            if sources > mics:
                message = f"fixed filters cannot separate {sources} talkers with {mics} microphones."
                raise fb.FlowbssError(message, "Leave out --filters.")
            return fb.Choice("linear", "linear filters were asked for")
        if audio.sides and sources in (0, mics):
            return fb.Choice("sides", "each channel is one side of a call")
        if sources == 1:
            return DENOISE if persons().alone_in_noise else fb.Choice("meeting", "there is one talker")

        def in_turns() -> fb.Choice:
            return fb.Choice("meeting", f"{sources or people().found} people take turns")

        crowd, notes = fb.Choice("babble", "more talkers than microphones speak at once"), list[str]()
        if (audio.seconds or 0) > BRIEF or sources > mics:
            seats = people()
            if seats.found > 1 and seats.turn_taking > MOSTLY and take_turns(voices()):
                return in_turns()
            # Fixed filters have no output for a further person who has the floor now and then.
            if seats.found > mics and seats.solo_seconds > LEARNABLE:
                if sources or (seats.turn_taking > SOMETIMES and take_turns(voices())):
                    return in_turns()
                notes.append(
                    f"A further voice may have no file of its own. For that, give --sources {seats.found}."
                )
        if sources > max(mics, MOST_AT_ONCE):
            message = f"{sources} talkers at once are too many for {mics} microphones."
            raise fb.FlowbssError(message, f"Give at most {MOST_AT_ONCE}, or leave the count out.")
        if sources > mics:
            # Clustering would cut one voice into as many parts as were asked for.
            return in_turns() if voices().weight and overlap(voices()) < SELDOM else crowd
        judged = persons()
        if judged.alone_in_noise:
            return DENOISE
        several = len(judged.best) > 1
        if not sources and judged.second < DOUBT and not second_voice(voices()):
            if people().found == 1 and (judged.together > BOTH or judged.second < -DOUBT):
                return alone(voices(), judged)
            if people().found != 1 and not several:
                return fb.Choice("together", "one person speaks, from several places")
        if judged.together > BOTH:
            if mics == 2 and crowding().doubtful and third().found:
                return crowd
            return fb.Choice("together", "the talkers speak at once", notes=tuple(notes))
        if people().found > 1 and (several or people().turn_taking > MOSTLY):
            return in_turns()
        if sources or (judged.second > -DOUBT and people().steadiness < SURE):
            return fb.Choice("together", "nobody else is heard alone for long")
        return alone(voices(), judged)

    def plan(self, audio: fb.Shape) -> fb.Shape:
        sources = 0 if "uncounted" in audio.facts else audio.sources.value
        possible = {
            "linear" if self.linear else "together": sources <= audio.microphones.value,
            "meeting": True,
            "sides": sources in (0, audio.microphones.value),
            "babble": sources <= MOST_AT_ONCE,
        }
        return audio.given(among=tuple(name for name, may in possible.items() if may))

    def cost(self) -> fb.Ops:
        return fb.Ops()


def alone(voices: Voices, judged: Persons) -> fb.Choice:
    if voices.weight and (voices.classes[0] > MOSTLY).all():
        return fb.Choice(
            "meeting", "no voice is heard", notes=("No voice was heard, so the file may hold no person.",)
        )
    doubt = (in_doubt(2),) if judged.second > -DOUBT else ()
    return fb.Choice("meeting", "one person speaks", notes=doubt)


def take_turns(voices: Voices) -> bool:
    """Whether the listener, if it has an opinion, hears more than one voice, and mostly one at a time."""
    return second_voice(voices) and voices.weight * overlap(voices) < MOSTLY


def second_voice(voices: Voices) -> bool:
    """Whether two local voices each speak for a second in some window. Without an opinion, they may."""
    heard = voices.windows >= 0
    seconds = [
        STEP * np.bincount(voices.windows[heard], speaks, 1) for speaks in voices.local[:, heard] > 0.5
    ]
    return not voices.weight or bool(np.sort(seconds, axis=0)[-2].max() >= VOICE)
