// The live page. The server sends the parts that have changed (viewer.py), and takes orders (orders.py).

const SPEEDS = [1, 5, 20, 100];
const TRAIL_POSES = 600;
const SILENT_MS = 3000;
const RETRY_MS = 1000;

const find = (selector) => document.querySelector(selector);
const arena = new ArenaView(find("canvas"));
const page = { robots: [], selected: 0, simulator: null, ended: false };
let socket, heardAt = performance.now(), states = new StatesView(find(".states"), []);

// The link to the server

function connect() {
  socket = new WebSocket(`ws://${location.host}${location.pathname}socket`);
  socket.onmessage = (message) => receive(JSON.parse(message.data));
  socket.onclose = () => {
    heardAt = -Infinity;
    showStatus();
    if (!page.ended) setTimeout(connect, RETRY_MS);
  };
}

function order(what, details = {}) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ do: what, ...details }));
}

function receive(news) {
  heardAt = performance.now();
  sendMove();
  Object.assign(page, news);
  if (news.cast) setCast(news.cast);
  if (news.scene) setScene(news.scene);
  if (news.poses) addPoses(unpackPoses(news.poses));
  if (news.states) news.states.forEach((state, i) => cards[i].show(state));
  if (news.readings) showReadings(news.readings);
  if (news.log) showLog(news.log);
  if (news.simulator) showSimulator(news.simulator);
  if ("why" in news) showWhy(news.why);
  if (news.robots || "selected" in news) showRobots();
  showMistake();
  showStatus();
}

// Small parts

function button(name, label, action) {
  const element = el(name, label);
  element.onclick = action;
  return element;
}

function showText(element, text) {
  element.hidden = !text;
  setText(element, text || "");
}

/** Keep an element for each item, so that one that is being clicked is not replaced. New ones come last. */
function showList(list, items, make, update = () => {}) {
  const wanted = new Set(items.map((item) => String(item.id))), kept = new Map();
  for (const child of [...list.children]) wanted.has(child.dataset.id) ? kept.set(child.dataset.id, child) : child.remove();
  for (const item of items) {
    const child = kept.get(String(item.id)) ?? list.appendChild(make(item));
    child.dataset.id = item.id;
    update(child, item);
  }
}

// The bar at the top, and a class's tiles

function serverAlarm() {
  const driving = page.robots.some((it) => it.status === "running" || it.alarm) && !page.simulator;
  const cure = driving ? " A robot may still be driving, and this page cannot stop it: press its button." : "";
  if (page.ended) return `Tropism has ended, and this page is no longer live.${cure}`;
  if (performance.now() - heardAt < SILENT_MS) return "";
  return `Tropism does not answer, and this page is no longer live.${cure}`;
}

function showStatus() {
  const { robots, simulator } = page, robot = robots[page.selected], gone = serverAlarm();
  const lost = robots.filter((it) => it.alarm);
  const names = lost.map((it) => it.name).join(", "), who = lost.length === 1 ? "It" : "Each";
  find("#alarm").hidden = !(gone || names);
  setText(find("#alarm b"), gone || `No link to ${names}. ${who} may still be driving, and its button stops it.`);
  setText(find("#alarm span"), !gone && lost.length === 1 ? lost[0].alarm : "");
  let status = robot?.status ?? "connecting";
  if (simulator?.paused && status === "running") status = "paused";
  if (simulator?.at_prompt) status = "at its prompt";
  if (simulator?.booting) status = "booting";
  if (simulator?.mistake) status = "mistake";
  if (gone) status = "not live";
  setText(find("#status"), status);
  find("#status").dataset.status = status;
  document.body.classList.toggle("gone", Boolean(gone));
  document.body.classList.toggle("stale", Boolean(robot?.alarm || simulator?.mistake));
  find("main").inert = find("#why").inert = Boolean(gone);
  // While the socket is open, a stop may yet get through.
  find("#stop").disabled = socket.readyState !== WebSocket.OPEN;
  const unable = Boolean(gone || !robot || simulator?.mistake);
  find("#freeze").disabled = unable;
  find("#start").disabled = unable || robots.every((it) => it.status === "running");
  const title = simulator?.title || robot?.name || "Tropism";
  setText(find("#title"), title);
  setText(find("title"), `${status}: ${title}`);
}

function showRobots() {
  const { robots, selected } = page, robot = robots[selected], several = robots.length > 1;
  if (!robot) return;
  setText(find("#clock"), robot.clock);
  setText(find("#stop"), several ? "Stop all" : "Stop");
  setText(find("#start"), several ? "Start all" : "Start");
  setText(find("#freeze"), several ? "Freeze one" : "Freeze");
  find("#freeze").ariaPressed = robot.frozen;
  showText(find("#notice"), robots.filter((it) => it.notice).map((it) => (several ? `${it.name}: ` : "") + it.notice).slice(0, 4).join("\n"));
  if (!page.simulator) states.light(robot.alarm ? -1 : robot.driver);
  find("#robots").hidden = !several;
  showList(find("#robots"), several ? robots.map((it, id) => ({ ...it, id })) : [], makeTile, (tile, it) => {
    const [name, status, doing] = tile.querySelector(".pick").children;
    setText(name, it.name);
    setText(status, it.status);
    setText(doing, [it.alarm ? "" : it.doing, it.leaders && `leads: ${it.leaders}`].join("\n"));
    status.dataset.status = tile.dataset.status = it.status;
    tile.ariaCurrent = it.id === selected;
    tile.querySelector(".start").disabled = it.status === "running";
  });
}

function makeTile({ id: robot }) {
  const pick = button("button.pick", el("b"), () => order("select", { robot }));
  pick.append(el("span.pill"), el("small"));
  return el("div.tile", pick, button("button.start", "Start", () => order("start", { robot })), button("button.stop", "Stop", () => order("stop", { robot })));
}

// The states

class Card {
  constructor(view, state, place) {
    Object.assign(this, { view, state });
    this.forcers = view.rows.map((row, behaviour) => {
      const force = button("button.force", "force", () => order("force", { state: place, behaviour: this.forced === behaviour ? null : behaviour }));
      force.ariaLabel = `Force ${state.behaviours[behaviour].name}`;
      return row.element.appendChild(force);
    });
    view.element.querySelector(".headings").append(el("span.force"));
    this.trials = el("div.trials");
    this.conclusions = el("p.conclusions");
    this.verdicts = [true, false].map((good) => button(good ? "button.good" : "button.bad", good ? "Good" : "Bad", () => order("judge", { state: place, good })));
    view.element.append(el("div.latest", this.trials, ...(state.taught ? this.verdicts : [])), this.conclusions);
  }

  show({ about, figures, forced, held, trials, best, conclusions }) {
    this.forced = forced;
    setText(this.view.about, about);
    this.view.rows.forEach((row, i) => {
      row.show(figures[i]);
      row.element.classList.toggle("best", i === best);
      this.forcers[i].ariaPressed = i === forced;
    });
    this.verdicts.forEach((verdict, i) => (verdict.ariaPressed = held === (i === 0)));
    setText(this.conclusions, conclusions.join("\n"));
    showList(this.trials, trials, (trial) => this.makeTrial(trial), (bar, trial) => {
      bar.title = bar.ariaLabel = trial.label;
      bar.dataset.outcome = trial.outcome;
      bar.style.setProperty("--height", trial.height ?? 0);
    });
  }

  makeTrial({ id, behaviour, steered }) {
    const bar = button("button.trial", "", (event) => event.detail || order("explain", { trial: id }));
    // At speed, a trial has moved on by the time that the pointer is let go.
    bar.onpointerdown = () => order("explain", { trial: id });
    bar.classList.toggle("steered", steered);
    bar.style.setProperty("--colour", this.state.behaviours[behaviour].colour);
    return bar;
  }
}

let cards = [];

function setCast(cast) {
  states = new StatesView(find(".states"), cast);
  cards = cast.map((state, place) => new Card(states.cards[place], state, place));
  arena.setCast(cast);
  poses.length = chased = playhead = 0;
}

function showWhy(why) {
  const panel = find("#why"), form = panel.querySelector("form"), input = form.querySelector("input");
  panel.hidden = !why;
  if (!why) return;
  if (panel.dataset.trial !== why.id) input.value = "";
  panel.dataset.trial = why.id;
  setText(panel.querySelector("h2"), why.title);
  setText(find("#reason"), why.reason);
  form.hidden = !why.rewards;
  if (why.rewards) Object.assign(input, { min: why.rewards[0], max: why.rewards[1], placeholder: why.rewards.join(" to ") });
  const table = why.table ?? [], family = familyOf(table.slice(1).map(([name]) => name));
  const row = ([name, ...figures], i) => {
    const cells = [i ? name.slice(family.length) : family || name, ...figures];
    return el(i === why.chosen ? "tr.chosen" : "tr", ...cells.map((cell) => el(i ? "td" : "th", cell)));
  };
  panel.querySelector("div").replaceChildren(el("table", ...table.map(row)), ...(why.notes ?? []).map((it) => el("p", it)));
}

function showReadings(readings) {
  find("#readings").hidden = !readings.length;
  const make = ({ id }) => el("div", el("dt", id), el("dd"));
  showList(find("#readings"), readings, make, (box, { text }) => setText(box.lastChild, text));
}

function showLog(lines) {
  const list = find("#journal ol"), follows = list.scrollTop + list.clientHeight > list.scrollHeight - 8;
  showList(list, lines, (line) => el(`li.${line.kind}`, el("time", line.clock), el("samp", line.text)));
  if (follows) list.scrollTop = list.scrollHeight;
  setText(find("#journal summary samp"), lines.at(-1)?.text ?? "");
}

/** The mistake that has ended a simulator's run, or else the fault that the robot stands still for. */
function showMistake() {
  const { simulator } = page, robot = page.robots[page.selected];
  const fault = robot?.status === "fault" && { text: "The robot stopped on a fault.", lines: [{ number: "", text: robot.fault }] };
  const mistake = simulator?.mistake || (!simulator?.booting && fault);
  const panel = find("#mistake"), key = JSON.stringify(mistake);
  panel.hidden = !mistake;
  if (!mistake || panel.dataset.key === key) return;
  panel.dataset.key = key;
  setText(panel.querySelector("h2"), mistake.text);
  setText(panel.querySelector("p"), simulator?.mistake ? "Mend it and save. The run starts again by itself." : "");
  const line = (it) => el(it.at_fault ? "mark" : "span", el("i", String(it.number)), it.text);
  panel.querySelector("pre").replaceChildren(...mistake.lines.map(line));
  scrollTo(0, 0);
}

// The simulator

function showSimulator({ paused, speed, warnings }) {
  setText(find("#pause"), paused ? "Play" : "Pause");
  const speeds = [...new Set([...SPEEDS, speed])].sort((a, b) => a - b);
  if (speeds.join() !== find("#speeds").dataset.all) {
    find("#speeds").dataset.all = speeds.join();
    find("#speeds").replaceChildren(...speeds.map((times) => button("button", `${times}×`, () => order("speed", { times }))));
  }
  speeds.forEach((times, i) => (find("#speeds").children[i].ariaPressed = times === speed));
  showHint();
  find("#warnings").hidden = !warnings.length;
  showList(find("#warnings"), warnings.map((id) => ({ id })), ({ id }) => el("li", id));
}

// The arena. Poses come five to a second of the robot's time, and the picture glides after the latest.

const poses = [], hint = el("span.hint");
let chased = 0, playhead = 0, drawnAt = 0, grip = null, move = null;

function setScene(scene) {
  find("#world").hidden = false;
  arena.setScene(scene);
  find(".legend").replaceChildren(...arena.legend(), hint);
  showHint();
  drawArena();
}

function showHint() {
  const reached = page.simulator?.reached ?? null, drag = arena.things?.length ? "Drag things to move them." : "";
  setText(hint, reached === null ? drag : `This computer reaches ${reached}×.`);
}

function addPoses(fresh) {
  const isFirst = !poses.length;
  poses.push(...fresh);
  const dropped = poses.splice(0, Math.max(0, poses.length - 2 * TRAIL_POSES)).length;
  [chased, playhead] = [chased, playhead].map((place) => (isFirst ? poses.length - 1 : Math.max(0, place - dropped)));
  if (isFirst) drawArena();
}

function drawArena() {
  arena.draw(poses, Math.max(0, Math.floor(playhead) - TRAIL_POSES), playhead);
  states.light(poses[Math.ceil(playhead)]?.driver ?? -1);
}

function glide(now) {
  const last = poses.length - 1, { speed, paused } = page.simulator ?? {};
  if (playhead < last) {
    // Two lags in a row even out the steps in which poses come.
    const lagMs = paused ? 40 : Math.max(60, 150 / speed), share = 1 - Math.exp((drawnAt - now) / lagMs);
    chased += (last - chased) * share;
    playhead = last - playhead < 0.01 ? last : Math.min(last, playhead + (chased - playhead) * share);
    chased = Math.max(chased, playhead);
    drawArena();
  }
  drawnAt = now;
  requestAnimationFrame(glide);
}

/** Once for each frame from the server, however fast the pointer reports: each move is a scene to record. */
function sendMove() {
  if (move) order("move", move);
  move = null;
}

function point(event) {
  const [x, y] = arena.pointOf(event);
  if (grip) return void (move = { kind: grip.kind, index: grip.index, x: x + grip.across, y: y + grip.up });
  arena.picked = arena.thingAt(x, y);
  arena.canvas.style.cursor = arena.picked ? "grab" : "";
  arena.redraw();
}

arena.canvas.onpointermove = point;
arena.canvas.onpointerdown = (event) => {
  point(event);
  const [x, y] = arena.pointOf(event), thing = arena.picked;
  grip = thing && { ...thing, across: thing.x - x, up: thing.y - y };
  if (grip) arena.canvas.setPointerCapture(event.pointerId);
};
arena.canvas.onlostpointercapture = arena.canvas.onpointerleave = () => {
  sendMove();
  grip = arena.picked = null;
  arena.redraw();
};
// A finger on a thing drags it. Anywhere else, it scrolls the page.
arena.canvas.addEventListener("touchstart", (event) => grip && event.preventDefault(), { passive: false });

find("#stop").onclick = () => order("stop");
find("#start").onclick = () => order("start");
find("#freeze").onclick = () => order("freeze", { frozen: !page.robots[page.selected].frozen });
find("#pause").onclick = () => order("pause", { paused: !page.simulator.paused });
find("#step").onclick = () => order("step", { to_next_trial: false });
find("#next").onclick = () => order("step", { to_next_trial: true });
find("#restart").onclick = () => order("restart");
find("#close").onclick = () => order("explain", { trial: null });
find("#why form").onsubmit = (event) => {
  event.preventDefault();
  order("reward", { trial: page.why.id, reward: find("#why input").valueAsNumber });
};
addEventListener("keydown", (event) => event.key === "Escape" && order("stop"));

connect();
setInterval(showStatus, RETRY_MS / 2);
requestAnimationFrame(glide);
