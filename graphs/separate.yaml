version: 1
description: What `flowbss separate` runs. It listens, picks the graph that suits the recording, and mutes each talker in their pauses.
input: {microphones: 2, sample_rate: 16000, seconds: 60}
profile: cortex-a53
nodes:
  # If a loudspeaker played in the room, everything below hears the microphones less its echo.
  played: {type: choice.playback}
  echo:   {type: echo, tail: 320, rehearse: 20, in: {audio: input}}
  room:   {choose: played, among: {playback: echo, otherwise: input}}

  # The alternatives. The number of microphones decides which graph separates people who talk at once.
  # A pair keeps both outputs, for `persons` to judge.
  meeting: {graph: meeting, in: {audio: room}, set: {metrics: null}}
  babble:  {graph: babble, in: {audio: room}, set: {metrics: null}}
  sides:   {graph: sides, in: {audio: room}, set: {metrics: null}}
  pair:    {graph: mobile-plus, in: {audio: offered}, set: {metrics: null, counter.counts: false}}
  array:   {graph: array-plus, in: {audio: offered}, set: {metrics: null}}
  brief:   {graph: array-short, in: {audio: offered}, set: {metrics: null}}
  size:    {type: choice.array}
  at_once: {choose: size, among: [pair, array, brief]}

  # A lone talker is freed of noise only if the noise has outputs of its own.
  given:   {type: choice.given}
  spare:   {type: persons.spare, in: {audio: room}}
  offered: {choose: given, among: {one: spare, otherwise: room}}

  # What listens for voices: the network if its model can be had, and else direction and level alone.
  model:          {type: choice.model}
  network:        {type: voices.network, in: {audio: room}}
  fallback:       {type: voices.level, in: {audio: room}}
  meeting.voices: {choose: model, among: [network, fallback]}

  # The same for a few seconds of speech. If two voices are heard there, a pair's outputs need no more listening.
  sample:          {type: sample, seconds: 4, in: {audio: room}}
  sample_network:  {type: voices.network, in: {audio: sample}}
  sample_fallback: {type: voices.level, in: {audio: sample}}
  sample_voices:   {choose: model, among: {network: sample_network, fallback: sample_fallback}}

  # Which separated outputs are people, and whether those take turns. `floor` asks only for what it needs.
  persons: {type: persons, in: {audio: at_once, voices: sample_voices}}
  keep:    {type: persons.keep, in: {audio: at_once, persons: persons}}
  third:   {type: counter.third, in: {audio: at_once, crowding: pair.crowding, voices: sample_voices}}
  floor:
    type: choice.floor
    in: {voices: meeting.voices, people: meeting.people, persons: persons, crowding: pair.crowding, third: third}

  # The outputs. `meeting` finds the turns itself, and is silent between them.
  separated:  {choose: floor, among: {meeting: meeting, babble: babble, sides: sides, otherwise: at_once}}
  judged:     {choose: floor, among: {together: keep, otherwise: separated}}
  levels:     {type: turns, in: {audio: judged}}
  spoken:     {type: turns.spoken, in: {audio: judged, turns: levels, voices: sample_voices}}
  mute:       {type: mute, in: {audio: judged, turns: levels}}
  talkers:    {choose: floor, among: {meeting: separated, otherwise: mute}}
  turns:      {choose: floor, among: {meeting: meeting.activity.turns, otherwise: spoken}}
  background: {type: background, in: {talkers: talkers, audio: input}}
  metrics:    {type: metrics, in: {audio: judged}}
output: talkers
outputs: {turns: turns, background: background}

# A longer window spans more of the echoes, but needs more frames.
short:
  - {below: 7.5, set: {array.stft.size: 128ms}}
  - {below: 6,   set: {pair.stft.size: 192ms, pair.selector.bins: 96}}
  - {below: 2.5, set: {pair.stft.size: 128ms, pair.selector.bins: 64}}
  - {below: 1.2, set: {pair.stft.size: 64ms, pair.selector.bins: 32}}
