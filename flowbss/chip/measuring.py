"""Measuring a graph: export it, run it on synthetic speech, and take its most expensive block."""

from collections import Counter
from importlib.util import find_spec
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from ..cost.estimate import Estimate
from ..errors import FlowbssError
from ..graph.pipeline import Pipeline
from ..graph.run import Progress
from ..stream.streamed import streamed
from .cores import CORES, Core
from .measurement import Measurement, NodeMeasurement
from .speech import mixture

if TYPE_CHECKING:
    from .emulator import Call

EXTRA = ("capstone", "elftools", "unicorn", "ziglang")
REPEATED = 1.0  # seconds of speech, over and over, so that the choice of bins settles and all of them fill
SETTLING = 1.0  # seconds in which a gate finds the noise floor
FILLING = 1.25  # windows of speech that fill a store, since a gate keeps the pauses out of it
MOST_CYCLES = 1e11  # in a whole measurement, as predicted. The emulator takes some ten minutes for them


def measure(pipeline: Pipeline, estimate: Estimate, progress: Progress | None = None) -> Measurement:
    """`estimate` is the graph's cost as it streams, and brings the profile and the budget."""
    core, profile, report = _core(estimate), estimate.profile, progress or (lambda what, done: None)
    if not all(map(find_spec, EXTRA)):
        raise FlowbssError(
            "measuring needs a cross-compiler and an emulator, which are not installed.",
            "Install flowbss with its `chip` extra: in a checkout, pip install '.[chip]'.",
        )
    from ..export import translate
    from .device import Device

    report("compiling", 0)
    program = translate(pipeline)
    block_seconds = program.block_hops * program.hop / program.rate
    count = max(2, ceil((SETTLING + FILLING * pipeline.stream.window) / block_seconds))
    if count * sum(profile.cycles(node.steady).value for node in estimate.device) > MOST_CYCLES:
        raise FlowbssError(
            f"{estimate.graph} would take too long to emulate, at a predicted load of {estimate.load:.3g}.",
            "Lower its cost or stream.window. `flowbss cost --stream` gives the prediction.",
        )
    device = Device(program.files, core, int(estimate.memory_budget))
    repeated = max(1, round(REPEATED / block_seconds)) * program.block_hops * program.hop
    stretch = mixture(
        repeated, program.rate, program.microphones, program.talkers, program.channels > program.microphones
    )
    sound = np.resize(stretch, (count, program.block_hops, program.hop, program.channels))
    talkers = np.zeros((program.hop, program.talkers), np.float32)

    blocks, worst_process = list[list["Call"]](), 0
    for number, hops in enumerate(sound):
        report("emulating", number / count)
        calls = []
        for hop in hops:
            calls.append(call := device.process(hop, talkers))
            worst_process = max(worst_process, call.total)
            if call.result:
                calls.append(device.learn())
        blocks.append(calls)

    instructions, cycles = Counter[int](), Counter[int]()
    for call in max(blocks, key=lambda calls: sum(call.total for call in calls)):
        instructions.update(call.instructions)
        cycles.update(call.cycles)
    state, stack = device.image.ram_bytes, device.stack_bytes
    slowdown = profile.slowdown if state + stack > profile.internal_memory else 1
    numbers = {id: number for number, id in enumerate(program.nodes)}
    return Measurement(
        pipeline=streamed(pipeline),
        estimate=estimate,
        core=core,
        nodes=tuple(
            NodeMeasurement(
                id,
                instructions[numbers[id]] if id in numbers else 0,
                round(slowdown * cycles[numbers[id]]) if id in numbers else 0,
                round(load * profile.clock * block_seconds),
            )
            for id, load in estimate.loads.items()
        ),
        instructions=instructions.total(),
        cycles=round(slowdown * cycles.total()),
        block_seconds=block_seconds,
        hop_seconds=program.hop / program.rate,
        worst_process_cycles=round(slowdown * worst_process),
        flash_bytes=device.image.flash_bytes,
        state_bytes=state,
        stack_bytes=stack,
        links=device.links,
    )


def _core(estimate: Estimate) -> Core:
    profile = estimate.profile
    if profile.emulate is None or profile.cores > 1:
        raise FlowbssError(
            f"{estimate.profile_name} cannot be emulated: only one Cortex-M4F or one Cortex-M7 can.",
            f"Choose the profile {' or '.join(CORES)}, or set `emulate` to one of these in a profile with one core.",
        )
    return CORES[profile.emulate]
