"""One line on how well a run went, where no truth can score it."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..signals.turns import Turn

UNMEASURED = "Only listening can tell for sure."


def verdict(record: Mapping[str, Any], turns: Sequence[Turn], opinions: Mapping[bool | None, int]) -> str:
    """`opinions` counts the learning passes that the graph's own checks approved, and doubted."""
    files, speaking = len(record["sources"]), len({turn.talker for turn in turns})
    approved, doubted = opinions.get(True, 0), opinions.get(False, 0)
    notes = {0: "", 1: " See the note below."}.get(len(record["notes"]), " See the notes below.")
    if not record["learning_passes"]:
        return f"This recording could not be separated: you hear the first microphone as it is.{notes}"
    if not speaking:
        return f"No speech was found, so nobody was separated.{notes}"
    if speaking == 1:
        return f"Nobody was separated: speech was found in only one output. If several people spoke, it holds them all.{notes}"
    found = f"Speech was found in {speaking}{f' of the {files}' if speaking < files else ''} outputs"
    if not approved + doubted:
        return f"{found}. Nothing in this graph checks how well they are apart. {UNMEASURED}{notes}"
    blocks = (
        f" in {max(approved, doubted)} of the {approved + doubted} blocks judged"
        if approved + doubted > 1
        else ""
    )
    if doubted >= approved:
        return f"Separation may have failed: the graph's own check doubts it{blocks}.{notes}"
    return f"{found}, and the graph's own check finds them well apart{blocks}. {UNMEASURED}{notes}"
