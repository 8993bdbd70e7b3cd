"""What a live stream of two outputs needs in order to do no harm, as settings that anyone could have written.

- The tracker gets no separator until `counter.places` has proven a second talker. So the store's labels, by which
  it keeps each talker's solos for learning, are never made from one talker's halves.
- `speaking.pair` listens to the separated sound, and a `handover` follows it. Samples get a short STFT for that.
"""

from typing import Any

import flowbss as fb

from ..convolver.direct import Convolver
from ..memory.wiring import unused_id, wire_memory
from ..separator.apply import Apply

SHORT_FRAMES = {
    "size": "16ms",
    "overlap": 0.5,
}  # samples cannot wait for the decision, so it must come quickly
LONG_HANGOVER = 0.8  # seconds: it still comes late, so a gap within a turn must not cost a talker the floor


def wire_solos(graph: Any, relearning: fb.Relearning) -> dict[str, Any]:
    """A file's blocks, and any other number of outputs, get the plain memory."""
    changes = wire_memory(graph, relearning)
    trackers = [spec for spec in changes.values() if spec and spec.get("type") == "tracker"]
    if not relearning.live or relearning.outputs != 2 or not trackers:
        return changes

    def add(name: str, type: str, wires: dict[str, str], **parameters: Any) -> str:
        changes[id := unused_id(name, graph, changes)] = {"type": type, **parameters, "in": wires}
        return id

    last = trackers[-1]["in"]
    onsets = add("onsets", "onsets", {"spectra": changes[last["spectra"]]["in"]["spectra"]})
    last["separator"] = add("second", "counter.places", {"separator": last["separator"], "onsets": onsets})

    for id in [id for id, node in graph.nodes(data="node") if isinstance(node, Apply | Convolver)][-1:]:
        if isinstance(graph.nodes[id]["node"], Apply):
            speaking = add("speaking", "speaking.pair", {"spectra": id})
            handover = add("handover", "handover", {"spectra": id, "speaking": speaking})
        else:
            listen = add("listen", "stft", {"audio": id}, **SHORT_FRAMES)
            speaking = add("speaking", "speaking.pair", {"spectra": listen}, hangover=LONG_HANGOVER)
            handover = add("handover", "handover.samples", {"audio": id, "speaking": speaking})
        for _, reader, port in graph.out_edges(id, keys=True):
            changes.setdefault(reader, {}).setdefault("in", {})[port] = handover
        if not graph.out_degree(id):
            changes["output"] = handover
        changes["outputs"] = {"speaking": speaking}
    return changes
