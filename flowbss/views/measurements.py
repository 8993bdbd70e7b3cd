"""A measurement on an emulated core as a table."""

from ..chip.measurement import Measurement
from . import budgets
from .table import Table
from .units import duration, percent, si


def measurement_table(measured: Measurement) -> Table:
    """Every node beside its prediction, the memory and the verdict."""
    estimate, profile, nodes = measured.estimate, measured.estimate.profile, measured.nodes

    def row(label: str, instructions: int, cycles: int, predicted: int) -> list[str]:
        ratio = f"{predicted / cycles:.2f}" if cycles and predicted else ""
        return [label, si(instructions), si(cycles), percent(cycles / measured.cycles), si(predicted), ratio]

    rows = [row(node.id, node.instructions, node.cycles, node.predicted_cycles) for node in nodes]
    instructions = measured.instructions - sum(node.instructions for node in nodes)
    rows.append(row("(between nodes)", instructions, measured.cycles - sum(node.cycles for node in nodes), 0))
    idle = ", ".join(node.id for node in nodes if node.predicted_cycles and not node.instructions)
    internal = si(profile.internal_memory, "B")
    slower = f"Past the {internal} of internal memory, all cycles are taken {profile.slowdown:g} times."
    judged = measured.verdict
    load, memory, hop = judged["load"], judged["memory"], judged["time for a hop"]
    verdict = [budgets.outcome(judged), *budgets.caveats(judged)]
    if judged.exceeded:
        verdict.insert(1, f"It needs {budgets.excess(judged)}.")
    return Table(
        f"{estimate.graph} on an emulated {measured.core.title}: "
        f"the most expensive block of {duration(measured.block_seconds)} of synthetic speech",
        ["Node", "Instructions", "Modelled cycles", "Share", "Predicted cycles", "Predicted / modelled"],
        rows,
        "lrrrrr",
        row("Total", measured.instructions, measured.cycles, sum(node.predicted_cycles for node in nodes)),
        [
            "Instructions and bytes are counted. Cycles are modelled from the instructions, not timed on a device.",
            measured.core.check,
            f"These did not run in that block, so other sound may cost more: {idle}." if idle else "",
            f"Load {budgets.against(load)} at {si(profile.clock, 'Hz')}; {estimate.load:.3g} was predicted.",
            f"The worst call of process takes {budgets.needed(hop)} of a hop of {budgets.allowed(hop)}.",
            f"RAM {budgets.needed(memory)} of {budgets.allowed(memory)}, with "
            f"{si(measured.stack_bytes, 'B')} of stack; {si(estimate.peak_bytes, 'B')} was predicted. "
            f"Flash {si(measured.flash_bytes, 'B')}.",
            slower if measured.spills and profile.slowdown > 1 else "",
            " ".join(verdict),
        ],
    )
