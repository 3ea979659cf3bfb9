// The states, with the one in control lit, and each behaviour's mean and interval.

const LONG_NAME = 13;

/** `name` may carry classes, as in "div.row.lit". A string among the children can only ever be text. */
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children);
  return element;
}

/** Leaves text that is the same alone, so that it can be selected. */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function swatch(colour) {
  const dot = el("i.swatch");
  dot.style.background = colour;
  return dot;
}

class BehaviourRow {
  constructor(name, colour) {
    this.bar = el("div.range", el("i.span"), el("i.mean-dot"));
    this.mean = el("b.mean");
    this.trials = el("span.count");
    this.element = el("div.behaviour", el("span.name", swatch(colour), el("span", name)), this.bar, this.mean, this.trials);
    this.element.style.setProperty("--colour", colour);
  }

  /** `figures` are those of drawing.figures. */
  show({ trials, mean, interval, bar }) {
    setText(this.mean, mean);
    setText(this.trials, trials.toLocaleString("en"));
    this.bar.title = interval && `95% interval: ${interval}`;
    this.bar.classList.toggle("unknown", !bar);
    (bar ?? [0.5, 0, 1]).forEach((share, i) => this.bar.style.setProperty(["--mean", "--low", "--high"][i], share));
  }
}

/** What the names begin with, if all are variants of one function. It is said once, above them. */
function familyOf(names) {
  const start = names[0]?.match(/^\w+ (?=\w+=)/)?.[0] ?? "";
  return names.every((it) => it.startsWith(start)) ? start : "";
}

class StatesView {
  constructor(root, cast) {
    this.cards = cast.map(({ name, rewards, scored, behaviours }) => {
      const family = familyOf(behaviours.map((it) => it.name)), about = el("span.about");
      const rows = behaviours.map((it) => new BehaviourRow(it.name.slice(family.length), it.colour));
      const ends = rewards.map((it) => el("span", String(it)));
      const scale = el("div.behaviour.headings", el("span", family), el("div.ends", ...ends), el("span.mean", "mean"), el("span.count", "trials"));
      const element = el("article.state", el("h3", el("span", name), about), scale, el("div.rows", ...rows.map((it) => it.element)));
      element.classList.toggle("unscored", !scored);
      element.classList.toggle("single", rows.length === 1);
      element.classList.toggle("wordy", behaviours.some((it) => it.name.length - family.length > LONG_NAME));
      return { element, about, rows };
    });
    this.rows = this.cards.flatMap((card) => card.rows);
    root.replaceChildren(...this.cards.map((card) => card.element));
  }

  /** `driver` is a behaviour's place in the cast, or -1. */
  light(driver) {
    const lit = this.rows[driver];
    for (const row of this.rows) row.element.classList.toggle("lit", row === lit);
    for (const card of this.cards) card.element.classList.toggle("lit", card.rows.includes(lit));
  }
}
