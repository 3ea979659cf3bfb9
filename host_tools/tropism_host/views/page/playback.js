// Plays a run back, from the data that playback.py puts in the page.

const TRAIL_MS = 2 * 60_000;

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** The place of the last of `items` that is no later than `ms`, or else 0. */
function placeOf(items, ms) {
  let low = 0, high = items.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (items[middle].ms <= ms) low = middle; else high = middle - 1;
  }
  return low;
}

function clockText(ms) {
  const seconds = Math.floor(ms / 1000), two = (count) => String(Math.floor(count) % 60).padStart(2, "0");
  return `${seconds < 3600 ? Math.floor(seconds / 60) : `${Math.floor(seconds / 3600)}:${two(seconds / 60)}`}:${two(seconds)}`;
}

function playBack(root, run) {
  const poses = unpackPoses(run.poses), at = (items, ms) => items[placeOf(items, ms)];
  const [play, slider, speed, clock] = ["button", "input", "select", "time"].map((it) => root.querySelector(it));
  const states = new StatesView(root.querySelector(".states"), run.cast);
  const [arena, ...stills] = [...root.querySelectorAll("canvas")].map((canvas) => new ArenaView(canvas));
  for (const view of arena ? [arena, ...stills] : []) view.setCast(run.cast);
  for (const still of stills) {
    const [from, to] = still.canvas.dataset.span.split(" ").map(Number);
    still.setScene(at(run.scenes, to));
    still.draw(poses, placeOf(poses, from), placeOf(poses, to), true);
  }

  let now = run.duration_ms, frame = null;

  function show(ms) {
    slider.value = now = Math.min(ms, run.duration_ms);
    setText(clock, (slider.ariaValueText = clockText(now)));
    states.rows.forEach((row, i) => row.show(at(run.figures[i], now)));
    states.cards.forEach((card, i) => setText(card.about, at(run.captions[i], now).text));
    if (!arena) return states.light(run.turns.findLast((it) => it.ms <= now && now < it.end_ms)?.driver ?? -1);
    const scene = at(run.scenes, now), place = placeOf(poses, now), [from, to] = [poses[place], poses[place + 1]];
    if (scene !== arena.scene) {
      arena.setScene(scene);
      root.querySelector(".legend").replaceChildren(...arena.legend());
    }
    const between = to && now > from.ms ? (now - from.ms) / (to.ms - from.ms) : 0;
    arena.draw(poses, placeOf(poses, now - TRAIL_MS), place + between);
    states.light((between ? to : from).driver);
  }

  function pause() {
    cancelAnimationFrame(frame);
    frame = null;
    setText(play, "Play");
  }

  function advance(from, to) {
    show(now + (to - from) * speed.value);
    if (now === run.duration_ms) pause(); else frame = requestAnimationFrame((next) => advance(to, next));
  }

  play.onclick = () => {
    if (frame) return pause();
    if (now === run.duration_ms) show(0);
    setText(play, "Pause");
    frame = requestAnimationFrame((time) => advance(time, time));
  };
  slider.oninput = () => show(slider.valueAsNumber);
  show(now);
  play.disabled = slider.disabled = false;
}

const playback = document.querySelector("#playback");
if (playback) playBack(playback, await unpack(playback.dataset.run));
