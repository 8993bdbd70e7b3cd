version: 1
description: What a run adds to a graph that lacks these outputs. There, `output` is that graph's.
input: {microphones: 2, sample_rate: 16000, seconds: 10}
nodes:
  turns:      {type: turns, in: {audio: output}}
  background: {type: background, in: {talkers: output, audio: input}}
  all_mics:   {type: all_mics, in: {talkers: output, audio: input}}
output: input
outputs: {turns: turns, background: background, all_mics: all_mics}
