// A page that holds all turns whole plays them itself. Any other plays every turn from its talker's file, so that all
// are equally loud, and falls back on what it holds.
(() => {
  const timeline = document.getElementById("timeline");
  const status = document.getElementById("playing");
  const gain = Number(timeline.dataset.gain); // of the sound in the page over that in the files
  const served = location.protocol.startsWith("http"); // or else the browser lets a page play a file, but not read it
  const SLACK = 0.01; // seconds, to which the bars' times are rounded
  const NOTICEABLE = 2; // a gain of 6 dB
  const downloads = new Map();
  let amplifier = null;
  let current = null;

  function stop() {
    current?.audio?.pause();
    current?.bar.classList.remove("playing");
    current = null;
    status.textContent = "";
  }

  // The gain is set by the turns that the page holds, so a limiter guards against louder ones.
  function newAmplifier() {
    const context = new AudioContext();
    const limiter = new DynamicsCompressorNode(context, { threshold: -1, knee: 0, ratio: 20, attack: 0 });
    const input = new GainNode(context, { gain });
    input.connect(limiter).connect(context.destination);
    return input;
  }

  // Null if there is no such sound.
  function load(source) {
    const audio = new Audio(source);
    return new Promise((done) => {
      audio.onloadedmetadata = () => done(audio);
      audio.onerror = () => done(null);
    });
  }

  function reaches({ seekable }, time) {
    return seekable.length > 0 && seekable.end(seekable.length - 1) >= time - SLACK;
  }

  // The address of a copy in the browser, or null.
  function download(file) {
    if (!downloads.has(file)) {
      const copy = fetch(file).then(async (response) => {
        if (!response.ok) throw new Error(response.statusText);
        return URL.createObjectURL(await response.blob());
      });
      downloads.set(file, copy.catch(() => (downloads.delete(file), null)));
    }
    return downloads.get(file);
  }

  // The turn in its talker's file as `audio`, or else the `trouble`.
  async function fromFile(turn, file) {
    const [start, end] = ["--start", "--end"].map((name) => Number(turn.bar.style.getPropertyValue(name)));
    const missing = { trouble: `To hear this turn whole, keep the page in one folder with ${file}.` };
    let audio = null;
    if (!downloads.has(file)) {
      audio = await load(`${file}#t=${start},${end}`);
      if (!audio) return missing;
    }
    // From a server that knows no Range requests, a browser plays a file only from its start.
    if (!audio || !reaches(audio, end)) {
      audio?.removeAttribute("src");
      audio?.load();
      if (current === turn) status.textContent = `Loading all of ${file}, since the server does not send parts of it.`;
      const copy = await download(file);
      audio = copy && (await load(`${copy}#t=${start},${end}`));
      if (!audio) return { trouble: `This turn cannot be played whole: ${file} did not load. Open the page from its folder.` };
    }
    // A file of another length is of another recording.
    if (!(Math.abs(audio.duration - timeline.dataset.seconds) < SLACK)) return missing;
    if (amplifier) amplifier.context.createMediaElementSource(audio).connect(amplifier);
    else audio.volume = Math.min(gain, 1);
    return { audio };
  }

  async function play(turn, audio, begins, remark) {
    turn.audio = audio;
    players.yieldTo(audio, begins);
    audio.onpause = () => current === turn && stop();
    const playing = await audio.play().then(() => true, () => false);
    if (current !== turn) return;
    if (playing) status.textContent = `Playing: ${turn.bar.getAttribute("aria-label")}${remark}`;
    else refuse("The browser did not play this turn.");
  }

  function refuse(reason) {
    stop();
    status.textContent = reason;
  }

  timeline.addEventListener("click", async ({ target: bar }) => {
    if (!bar.matches(".track button")) return;
    const again = current?.bar === bar;
    stop();
    if (again) return;
    const turn = (current = { bar });
    bar.classList.add("playing");
    const { sound, begins, whole } = bar.dataset;
    if (!("partial" in timeline.dataset)) return play(turn, new Audio(sound), begins, ".");
    if (served && gain > 1) amplifier ??= newAmplifier(); // during the click, which allows it to sound
    const { audio, trouble } = await fromFile(turn, bar.closest(".lane").dataset.file);
    if (current !== turn) return;
    if (audio) {
      const faint = !amplifier && gain > NOTICEABLE;
      return play(turn, audio, 0, faint ? ". Turns are as faint as the recording: turn the volume up for them only." : ".");
    }
    if (sound) return play(turn, new Audio(sound), begins, whole === undefined ? `, its start. ${trouble}` : ".");
    refuse(trouble);
  });
})();
