// All tracks share one position, so a listener can switch between them in mid-word, and a new take goes on from there.
window.players = (() => {
  const FADE = 0.008; // seconds, against clicks
  const sounds = new Map(); // by the track's name
  let context, voice, playing = null;
  let position = 0, since = 0; // seconds into the sound, at this time of the context

  const now = () => (voice ? (position + context.currentTime - since) % voice.source.buffer.duration : position);

  function decoded(name) {
    const sound = sounds.get(name);
    const fetched = async () => context.decodeAudioData(await (await fetch(sound.address)).arrayBuffer());
    return (sound.buffer ??= fetched().catch(() => null)); // a take that was replaced meanwhile is gone
  }

  let asked = 0;
  async function play(name, from) {
    const mine = ++asked;
    context ??= new AudioContext();
    playing = sounds.has(name) ? name : null;
    const buffer = playing && (await decoded(name));
    if (mine !== asked) return;
    [position, since] = [from ?? now(), context.currentTime];
    voice?.level.gain.setTargetAtTime(0, since, FADE);
    voice?.source.stop(since + 8 * FADE);
    voice = null;
    if (buffer) {
      const source = new AudioBufferSourceNode(context, { buffer, loop: true });
      const level = new GainNode(context, { gain: 0 });
      level.gain.setTargetAtTime(1, since, FADE);
      source.connect(level).connect(context.destination);
      source.start(since, (position %= buffer.duration));
      voice = { source, level };
    }
    show();
  }

  let frame;
  function show() {
    for (const track of document.querySelectorAll("[data-track]")) {
      track.querySelector("button").setAttribute("aria-pressed", track.dataset.track === playing);
      track.style.setProperty("--played", Math.min(1, now() / track.dataset.seconds));
    }
    cancelAnimationFrame(frame);
    if (voice) frame = requestAnimationFrame(show);
  }

  document.addEventListener("click", (event) => {
    const track = event.target.closest("[data-track]");
    if (!track) return;
    const { track: name, seconds } = track.dataset;
    const wave = event.target.closest(".wave")?.getBoundingClientRect();
    if (wave) play(name, Math.max(0, (seconds * (event.clientX - wave.left)) / wave.width));
    else play(name === playing ? null : name);
  });
  document.addEventListener("keydown", (event) => {
    const track = event.target.closest?.("[data-track]");
    const seconds = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (track && seconds) play(playing, Math.max(0, now() + seconds));
  });

  return {
    // The addresses of one take's tracks, in place of those whose names begin alike.
    load(group, tracks) {
      for (const name of sounds.keys()) if (name.startsWith(group)) sounds.delete(name);
      tracks.forEach((address, number) => sounds.set(`${group}-${number}`, { address }));
      if (playing?.startsWith(group)) play(playing);
      else requestAnimationFrame(show);
    },
    state: () => ({ playing, position: now() }),
  };
})();
