version: 1
description: What `flowbss separate` runs. It listens, picks the graph that suits the recording, and mutes each talker in their pauses.
input: {microphones: 2, sample_rate: 16000, seconds: 60}
profile: cortex-a53
nodes:
  # The alternatives
  meeting: {graph: meeting}
  pair:    {graph: mobile-plus}
  array:   {graph: array-plus}
  brief:   {graph: array-short}
  babble:  {graph: babble}

  # What listens for voices: the network if its model can be had, and else direction and level alone.
  model:            {type: choice.model}
  meeting.network:  {type: voices.network, in: {audio: channels}}
  meeting.fallback: {type: voices.level, in: {audio: channels}}
  meeting.voices:   {choose: model, among: [network, fallback]}

  # The evidence. The verdict asks only for what it needs.
  sample:        {type: sample, microphones: 2, in: {audio: input}}
  first_half:    {type: sample, microphones: 2, end: 0.5, in: {audio: input}}
  second_half:   {type: sample, microphones: 2, begin: 0.5, in: {audio: input}}
  trial:         {graph: mobile-plus, in: {audio: sample}, set: {metrics: null}}
  early:         {graph: mobile-plus, in: {audio: first_half}, set: {metrics: null}}
  late:          {graph: mobile-plus, in: {audio: second_half}, set: {metrics: null}}
  pair_overlap:  {type: overlap, in: {audio: pair}}
  trial_overlap: {type: overlap, in: {audio: trial}}
  verdict:
    type: verdict
    in:
      people: meeting.people
      pair: pair
      pair_overlap: pair_overlap
      pair_crowding: pair.crowding
      trial: trial
      trial_overlap: trial_overlap
      trial_crowding: trial.crowding
      early_crowding: early.crowding
      late_crowding: late.crowding

  # The outputs. `meeting` finds the turns itself, and is silent between them.
  separated:  {choose: verdict, among: [meeting, pair, array, brief, babble]}
  levels:     {type: turns, in: {audio: separated}}
  mute:       {type: mute, in: {audio: separated, turns: levels}}
  talkers:    {choose: verdict, among: {meeting: separated, otherwise: mute}}
  turns:      {choose: verdict, among: {meeting: meeting.activity.turns, otherwise: levels}}
  background: {type: background, in: {talkers: talkers, audio: input}}
output: talkers
outputs: {turns: turns, background: background}

# A longer window spans more of the echoes, but needs more frames.
short:
  - {below: 7.5, set: {array.stft.size: 128ms}}
  - {below: 6,   set: {pair.stft.size: 192ms, pair.selector.bins: 96, trial.stft.size: 192ms, trial.selector.bins: 96}}
  - {below: 2.5, set: {pair.stft.size: 128ms, pair.selector.bins: 64, trial.stft.size: 128ms, trial.selector.bins: 64}}
  - {below: 1.2, set: {pair.stft.size: 64ms, pair.selector.bins: 32, trial.stft.size: 64ms, trial.selector.bins: 32}}
