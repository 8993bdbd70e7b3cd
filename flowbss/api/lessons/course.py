"""What each lesson runs. Its prose is the template of its name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from . import evidence
from .chip import chip
from .conversation import conversation
from .speakerphone import speakerphone
from .trial import Bench, Trial

THREE_TALKERS = [{"direction": direction, "distance": 1} for direction in (0, 120, 240)]
AT_A_TABLE = [
    {"direction": direction, "distance": 1, "voice": voice}
    for direction, voice in ((0, "low_5"), (60, "high_3"), (-60, "low_1"))
]
SCENES: dict[str, tuple[str, dict[str, Any]]] = {
    "scene-phone": ("mobile", evidence.PHONE),
    "scene-phone-2": ("mobile", evidence.PHONE | {"seed": evidence.PICKED_SEED}),
    "scene-array": ("dhma", {"sample_rate": 16000, "seconds": 2, "talkers": THREE_TALKERS}),
    "scene-table": (
        "meeting",
        {"sample_rate": 8000, "seconds": 20, "conversation.turn": 2, "talkers": AT_A_TABLE},
    ),
    "scene-call": ("speakerphone", {"array": "phone", "seconds": 22}),
}


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    question: str
    extends: str
    nodes: tuple[str, ...]  # the lines of the starting graph
    trials: Mapping[str, tuple[str, str]]  # by the prose's name for it: a label, and the line that differs
    answer: str  # the line that solves the exercise
    evidence: Callable[[Mapping[str, Any], Bench], evidence.Evidence]
    scene: str = "scene-phone"
    head: tuple[str, ...] = ()  # the graph's lines before its nodes
    streams: bool = False
    load: float = 1.0  # the share of the processor that the exercise allows

    @property
    def page(self) -> str:
        return f"{self.name}.html"

    @property
    def template(self) -> str:
        return f"lessons/{self.name.partition('-')[2]}.html"

    @property
    def file(self) -> str:
        return f"{self.name}.yaml"

    def text(self, change: str = "") -> str:
        """The starting graph, with `change` in place of the line of the same node."""
        nodes = [change if line.split(":")[0] == change.split(":")[0] else line for line in self.nodes]
        head = ["version: 1", f"extends: {self.extends}", *self.head]
        return "\n".join([*head, "nodes:", *(f"  {line}" for line in nodes), ""])

    def attempt(self, bench: Bench, change: str, label: str = "") -> Trial:
        return (bench.live if self.streams else bench.clip)(self.text(change), label)

    def attempts(self, bench: Bench) -> dict[str, Trial]:
        return {key: self.attempt(bench, line, label) for key, (label, line) in self.trials.items()}


COURSE = (
    Lesson(
        "1-mixing",
        "Convolutive mixing and the STFT",
        "Why is sound cut into frequencies first?",
        "mobile-fdica",
        ("stft: {size: 128ms}",),
        {
            "short": ("2 ms frames", "stft: {size: 2ms}"),
            "medium": ("32 ms frames", "stft: {size: 32ms}"),
            "long": ("128 ms frames", ""),
        },
        "stft: {size: 1024ms}",
        evidence.mixing,
    ),
    Lesson(
        "2-ica",
        "ICA in one bin",
        "How can a matrix be learned with nothing to compare against?",
        "mobile-fdica",
        ("ica: {iterations: 200}",),
        {
            "early": ("10 steps", "ica: {iterations: 10}"),
            "midway": ("30 steps", "ica: {iterations: 30}"),
            "late": ("200 steps", ""),
        },
        "ica: {iterations: 1000}",
        evidence.ica,
    ),
    Lesson(
        "3-permutation",
        "The permutation problem",
        "Which output is which talker?",
        "mobile-fdica",
        ("permuter: {type: permuter.direction}",),
        {
            "unsolved": ("No permuter", "permuter: {type: permuter.none}"),
            "solved": ("By direction", ""),
            "oracle": ("Oracle", "permuter: {type: permuter.oracle}"),
        },
        "permuter: {type: permuter.envelope}",
        evidence.permutation,
    ),
    Lesson(
        "4-scaling",
        "The scaling problem",
        "How loud should each frequency be?",
        "mobile-fdica",
        ("scaler: {type: scaler.projection}",),
        {"unscaled": ("No scaler", "scaler: {type: scaler.none}"), "scaled": ("Projection back", "")},
        "scaler: {type: scaler.projection, reference: first}",
        evidence.scaling,
    ),
    Lesson(
        "5-determinant",
        "Why the determinant",
        "If ICA can run in only a few bins, which should they be?",
        "mobile",
        ("selector: {type: selector.determinant, bins: 16}",),
        {
            "uniform": ("Evenly spaced", "selector: {type: selector.uniform, bins: 16}"),
            "trace": ("Trace", "selector: {type: selector.trace, bins: 16}"),
            "determinant": ("Determinant", ""),
        },
        "selector: {type: selector.trace, bins: 64}",
        evidence.determinant,
        "scene-phone-2",
    ),
    Lesson(
        "6-mask",
        "Null beamformer against Wiener mask",
        "What separates the bins that ICA skips?",
        "mobile",
        ("selector: {bins: 64}", "filler: {type: filler.null_beamformer}"),
        {"beam": ("Null beamformer", ""), "mask": ("Wiener mask", "filler: {type: filler.wiener}")},
        "selector: {bins: 400}",
        evidence.mask,
    ),
    Lesson(
        "7-array",
        "Subspace and coherence on the array",
        "What changes with sixty microphones?",
        "dhma",
        (
            "stft: {size: 64ms}",
            "selector: {ratios: [1/5, 1/3, 1/2]}",
            "subspace: {order: 6}",
            "ica: {iterations: 100}",
            "dominant: {components: 5}",
            "permuter: {type: permuter.oracle}",
        ),
        {
            "start": ("6 dimensions", ""),
            "wide": ("16 dimensions", "subspace: {order: 16}"),
            "full": ("6, in every bin", "selector: {ratios: [1, 1, 1]}"),
        },
        "selector: {ratios: [1/2, 1/3, 1/5]}",
        evidence.array,
        "scene-array",
        ("input: {sample_rate: 16000, seconds: 2, sources: 3}",),
    ),
    Lesson(
        "8-cost",
        "Where the operations go",
        "What fits on a DSP?",
        "mobile",
        ("excerpt: {seconds: 3}", "selector: {bins: 64}"),
        {
            "full": ("511 bins", "selector: {bins: 511}"),
            "start": ("64 bins", ""),
            "few": ("16 bins", "selector: {bins: 16}"),
        },
        "excerpt: {seconds: 0.5}",
        evidence.cost,
    ),
    Lesson(
        "9-chip",
        "Going to a chip",
        "How does a graph become a program that runs while people talk?",
        "mobile-live",
        ("stft: {size: 128ms}", "ica: {iterations: 10}"),
        {
            "short": ("Live, 32 ms", "stft: {size: 32ms}"),
            "start": ("Live, 128 ms", ""),
            "long": ("Live, 512 ms", "stft: {size: 512ms}"),
        },
        "ica: {iterations: 5}",
        chip,
        head=("profile: cortex-m4f",),
        streams=True,
        load=0.27,
    ),
    Lesson(
        "10-conversation",
        "Conversations",
        "How can two microphones separate three people?",
        "meeting",
        ("fingerprints: {most: 32}", "stft: {size: 320ms}"),
        {"two": ("Two seats", "fingerprints: {most: 2}"), "start": ("Every seat", "")},
        "stft: {size: 32ms}",
        conversation,
        "scene-table",
        ("input: {sample_rate: 8000, seconds: 20}",),
    ),
    Lesson(
        "11-speakerphone",
        "A speakerphone",
        "How does a device keep from sending back its own loudspeaker?",
        "speakerphone",
        ("echo: {tail: 256}", "istft: {in: {spectra: suppressor}}"),
        {"linear": ("Canceller alone", "istft: {in: {spectra: stft}}"), "start": ("Whole graph", "")},
        "echo: {tail: 32}",
        speakerphone,
        "scene-call",
        ("input: {microphones: 2, seconds: 22}",),
    ),
)
