// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The flame graph, with callers on top, coloured by the share of each frame that waits for RAM.
/* global d3, byId, el, fill, button, hint, showTip, hideTip, amount, percent, shortName, newSum,
   addSum, addSeries, remainder, ramShare, matches, REST */
/* exported drawFlame */

const FRAME_HEIGHT = 20, LEAST_FRAME_PIXELS = 3, FIRST_DEPTH = 24;
const MIDDLE_LIGHTNESS = 49.5; // black and white text have the same contrast with it
// It darkens steadily, so that it also reads in grey.
const ramColor = d3.scale.linear().domain([0, 0.25, 0.6, 1])
  .range(["#cfe5f7", "#f7d9a0", "#ec8a3c", "#a83200"]).interpolate(d3.interpolateLab);

function buildTree(view) {
  const { profile } = view, section = profile.rows;
  const node = (name, parent) => ({ name, parent, children: new Map(), sum: newSum(profile),
    depth: parent ? parent.depth + 1 : 0 });
  const root = node("all");
  const add = (path, sum) => {
    let at = root;
    if (sum.cost <= 0)
      return;
    addSum(root.sum, sum);
    for (const name of path) {
      if (!at.children.has(name))
        at.children.set(name, node(name, at));
      at = at.children.get(name);
      addSum(at.sum, sum);
    }
  };
  const shown = section.keys.filter(key => key.shown).map(key => key.name);
  // A stack names the function, and so makes its object redundant too.
  const owners = section.keys.filter(key => key.shown || key.name === "comm").map(key => key.name)
    .filter(name => ["host", "cgroup", "container", "pod", "comm", "pid", "tid"].includes(name));
  for (const series of view.seriesOf(section)) {
    const sum = addSeries(newSum(profile), series, view), values = names => names.map(name => series.keys[name]);
    const parts = (series.stacks || []).map(stack => {
      const part = addSeries(newSum(profile), stack, view);
      add([...values(owners), ...stack.frames.map(frame => profile.frames[frame])], part);
      return part;
    });
    const rest = remainder(sum, parts);
    if (rest.samples >= 1)
      add(profile.frames.length ? [...values(owners), "[no stack]", ...section.has("sym") ? values(["sym"]) : []] :
        values(shown), rest);
  }
  const rest = remainder(view.wholeOf(section), [root.sum]);
  if (rest.samples >= 1)
    add([REST], rest);
  return root;
}

// Gives the frames that are wide enough to see, each with its place as shares of the width.
function placeFrames(top, least) {
  const frames = [];
  for (let at = top; at; at = at.parent)
    frames.unshift(Object.assign(at, { left: 0, width: 1 }));
  for (let i = frames.length - 1; i < frames.length; i++) {
    let { left } = frames[i];
    for (const child of [...frames[i].children.values()].sort((a, b) => b.sum.cost - a.sum.cost)) {
      const width = child.sum.cost / top.sum.cost;
      if (width >= least)
        frames.push(Object.assign(child, { left, width }));
      left += width;
    }
  }
  return frames;
}

const pathOf = frame => frame.parent ? [...pathOf(frame.parent), frame.name] : [];

// Of a cgroup's path, the end says the most.
const frameLabel = name => shortName(name.replace(/^\/.*\/(?=.)/, "…/"));

function frameFigures(view, root, frame) {
  const ram = ramShare(view.profile, frame.sum);
  return `${percent(frame.sum.cost / root.sum.cost)} of all, ${amount(view.rate(frame.sum))} ` +
    `${view.profile.unit.rate}, RAM ${Number.isNaN(ram) ? "not known" : percent(ram, 0)}`;
}

function frameButton(view, root, frame) {
  const ram = ramShare(view.profile, frame.sum), figures = frameFigures(view, root, frame);
  const classes = ["frame",
    Number.isNaN(ram) ? "is-other" : d3.lab(ramColor(ram)).l < MIDDLE_LIGHTNESS ? "dark" : "light",
    view.search && (matches([frame.name], view.search) ? "found" : "faint")];
  return button({ class: classes.join(" "), tabindex: -1, "aria-label": `${frame.name}: ${figures}`,
    style: { left: percent(frame.left, 3), width: percent(frame.width, 3),
      top: `${frame.depth * FRAME_HEIGHT}px`, backgroundColor: Number.isNaN(ram) ? "" : ramColor(ram) },
    click() {
      view.set({ zoom: pathOf(frame) });
      byId("frame").focus({ preventScroll: true });
    },
    focus: () => fill("frame-text", `${frame.name}: ${figures}`),
    mousemove: event => showTip(event, el("b", {}, frame.name), el("div", {}, figures)),
    mouseleave: hideTip,
  }, frame.width > 0.015 && frameLabel(frame.name));
}

function moveFocus(frames, event) {
  const frame = frames.find(one => one.button === event.target);
  const beside = frames.filter(one => one.depth === frame.depth), at = beside.indexOf(frame);
  const moves = { ArrowUp: frame.parent, ArrowDown: frames.find(one => one.parent === frame),
    ArrowLeft: beside[at - 1], ArrowRight: beside[at + 1] };
  if (event.key in moves && !event.altKey) {
    event.preventDefault();
    (moves[event.key] || frame).button.focus();
  }
}

function drawFlame(view) {
  const root = buildTree(view);
  const top = view.zoom.reduce((at, name) => at.children.get(name) || at, root);
  const frames = placeFrames(top, LEAST_FRAME_PIXELS / byId("flame").clientWidth);
  const depth = d3.max(frames, frame => frame.depth) + 1;
  for (const frame of frames)
    frame.button = frameButton(view, root, frame);
  Object.assign(top.button, { id: "frame", tabIndex: 0 });
  fill("flame-tools", el("span", { class: "legend" }, el("b", {}, "Waits for RAM"), "0%",
    el("i", { class: "ramp", style: { background:
      `linear-gradient(to right, ${d3.range(11).map(i => ramColor(i / 10))})` } }), "100%",
    el("span", {}, el("i", { class: "is-other" }), "Unknown")));
  fill("flame", view.caveat(view.profile.rows), root.sum.cost ?
    el("div", { class: "scroll", style: { maxHeight: `${(FIRST_DEPTH + top.depth) * FRAME_HEIGHT}px` } },
      el("div", { class: "frames", style: { height: `${depth * FRAME_HEIGHT}px` },
        keydown: event => moveFocus(frames, event) }, frames.map(frame => frame.button))) :
    hint("There are no samples here."),
  el("p", { id: "frame-text", class: "hint" }, view.profile.frames.length ? "Callers are on top. " :
    "There are no call stacks, so these are the table's keys; memlens run -g logs stacks. ",
  "Click a frame to zoom, or use the arrows and Enter."));
}
