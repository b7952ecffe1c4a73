// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The time line: a lane for everything and one for each workload, stacked by what served the access.
/* global d3, byId, el, fill, button, choice, hint, showTip, hideTip, amount, percent, duration,
   plural, legend, shade, groupSeries, sumsByStep, newSum, addSeries, ramShare, secondsIn */
/* exported drawTimeline, stackedAreas */

const FIRST_LANES = 6, MORE_LANES = 30;
// As shares of everything: a smaller lane is shown only on request, and must not look large.
const LEAST_LANE = 0.005, LEAST_SCALE = 0.02;
const TOTAL_HEIGHT = 104, LANE_HEIGHT = 52, LANE_GAP = 8, AXIS_HEIGHT = 22, SCALE_WIDTH = 48;
// From the bottom up. RAM lies on the axis, where a change is easiest to see.
const STACK_ORDER = ["ram", "peer", "cache", "none", "other"];

// Draws the rates of `sums` into `parent`. Returns the top of its scale, which is `least` or more.
function stackedAreas(parent, profile, sums, x, height, least = 0) {
  const { steps, level } = profile;
  const rate = (cost, i) => cost * profile.unit.scale / (steps[i].seconds || Infinity);
  const peak = Math.max(d3.max(sums, (sum, i) => rate(sum.cost, i)), least);
  const y = d3.scale.linear().domain([0, peak || 1]).range([height, 0]);
  const short = pixels => Math.round(10 * pixels) / 10; // long numbers are slow to print and parse
  const area = d3.svg.area().defined(Boolean).x(p => short(p[0])).y0(p => short(y(p[1]))).y1(p => short(y(p[2])));
  const below = steps.map(() => 0);
  for (const name of level ? STACK_ORDER : ["all"]) {
    const bucket = level && level.buckets.find(one => one.name === name);
    if (bucket && !sums.some(sum => sum.buckets[bucket.column]))
      continue;
    const points = steps.flatMap((step, i) => {
      const low = below[i];
      below[i] += rate(bucket ? sums[i].buckets[bucket.column] : sums[i].cost, i);
      const edges = [step.start, step.end].map(time => [x(time), low, below[i]]);
      return i && steps[i - 1].end < step.start ? [null, ...edges] : edges;
    });
    parent.append("path").attr({ class: bucket ? shade(level, bucket) : "is-0", d: area(points) });
  }
  return peak;
}

function chooseLanes(view) {
  const { profile, laneKind } = view, always = { from: 0, to: Infinity };
  const all = laneKind ? groupSeries(profile, laneKind.section.series, always, laneKind.nameOf) : [];
  const least = LEAST_LANE * d3.sum(all, lane => lane.sum.cost);
  const limit = view.laneLimit || Math.min(all.filter(lane => lane.sum.cost >= least).length, FIRST_LANES);
  const shown = all.filter((lane, i) => i < limit || lane.id === view.lane);
  const lanes = [{ series: profile.totals.series }, ...shown];
  let top = 0;
  for (const lane of lanes) {
    const height = top ? LANE_HEIGHT : TOTAL_HEIGHT;
    Object.assign(lane, { top, height, sums: sumsByStep(profile, lane.series),
      sum: lane.series.reduce((sum, series) => addSeries(sum, series, view), newSum(profile)) });
    top += height;
  }
  return { lanes, limit, hidden: all.length - limit, height: top };
}

const laneName = lane => lane.id === undefined ? "Everything" : lane.id;

function laneFigures(profile, sum, seconds) {
  const ram = ramShare(profile, sum);
  return `${amount(sum.cost * profile.unit.scale / seconds)} ${profile.unit.rate}` +
    (Number.isNaN(ram) ? "" : ` · RAM ${percent(ram, 0)}`);
}

function laneButton(view, lane, i) {
  const name = laneName(lane), cut = name.lastIndexOf("/", name.length - 2) + 1;
  return button({ id: `lane-${i}`, class: "lane", title: name, "aria-pressed": lane.id === view.lane,
    style: { height: `${lane.height}px` },
    click: () => view.set({ lane: lane.id === view.lane ? undefined : lane.id }) },
  el("b", {}, el("span", {}, name.slice(0, cut)), el("span", {}, name.slice(cut))),
  el("small", {}, laneFigures(view.profile, lane.sum, secondsIn(view.profile, view))));
}

// The first step that has not ended at `time`.
function stepAt({ steps }, time) {
  return Math.min(d3.bisector(step => step.end).right(steps, +time), steps.length - 1);
}

function describeStep(view, lane, index) {
  const { profile } = view, step = profile.steps[index], sum = lane.sums[index];
  const used = profile.level ? profile.level.buckets.filter(one => sum.buckets[one.column]) : [];
  return [el("b", {}, laneName(lane)), el("div", {}, view.clock.range(step.start, step.end)),
    el("div", {}, laneFigures(profile, sum, step.seconds)),
    used.map(bucket => el("div", { class: "legend" },
      el("span", {}, el("i", { class: shade(profile.level, bucket) }),
        `${bucket.label} ${percent(sum.buckets[bucket.column] / sum.cost)}`)))];
}

function addBrush(view, svg, x, lanes, height) {
  const { profile } = view, brush = d3.svg.brush().x(x).on("brushend", () => {
    const [start, end] = brush.extent(), from = stepAt(profile, start);
    // The brush tidies up after this call, so its elements must outlive it.
    setTimeout(() => view.set({ from, to: Math.max(stepAt(profile, end - 1), from) }));
  });
  if (view.narrowed) {
    const edges = [profile.steps[view.from].start, profile.steps[view.to].end];
    brush.extent(edges);
    for (const [left, right] of [[profile.start, edges[0]], [edges[1], profile.end]])
      svg.append("rect").attr({ class: "veil", x: x(left), width: x(right) - x(left), height });
  }
  svg.append("g").attr("class", "brush").call(brush).on("mouseleave.tip", hideTip)
    .on("mousemove.tip", () => {
      const [left, top] = d3.mouse(svg.node()), index = stepAt(profile, x.invert(left));
      const lane = lanes.find(one => top < one.top + one.height);
      if (lane && profile.steps[index].start <= x.invert(left))
        showTip(d3.event, describeStep(view, lane, index));
      else
        hideTip();
    })
    .selectAll("rect").attr("height", height);
}

// The arrows move the range, and with Shift its end.
function moveRange(view, event) {
  const last = view.profile.steps.length - 1;
  const by = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -last, End: last }[event.key];
  if (!by || event.altKey || event.metaKey)
    return;
  event.preventDefault();
  const { from, to } = view, shift = Math.min(Math.max(by, -from), last - to);
  if (event.shiftKey)
    view.set({ to: Math.min(Math.max(to + by, from), last) });
  else if (view.narrowed)
    view.set({ from: from + shift, to: to + shift });
  else
    view.set(event.key === "End" || event.key === "ArrowLeft" ? { from: last } : { to: 0 });
}

function drawChart(view, lanes, height) {
  const { profile, clock } = view, width = byId("chart").clientWidth;
  const x = clock.scale.copy().domain([profile.start, profile.end]).range([SCALE_WIDTH, width - 20]);
  const svg = d3.select("#chart").append("svg").attr({ width, height: height + AXIS_HEIGHT });
  for (const lane of lanes) {
    const group = svg.append("g").attr("transform", `translate(0,${lane.top + LANE_GAP})`)
      .classed("faint", view.lane !== undefined && view.lane !== lane.id);
    const floor = lane.height - LANE_GAP, least = (lanes[0].peak || 0) * LEAST_SCALE;
    lane.peak = stackedAreas(group, profile, lane.sums, x, floor, least);
    group.append("line").attr({ x1: SCALE_WIDTH, x2: x(profile.end), y1: floor, y2: floor });
    group.append("text").attr({ class: "peak", x: SCALE_WIDTH - 6, y: 9 }).text(amount(lane.peak));
  }
  svg.append("g").attr({ class: "axis", transform: `translate(0,${height})` })
    .call(d3.svg.axis().scale(x).tickValues(clock.ticks(x, width / 130)).tickSize(4, 0)
      .tickFormat(time => clock.tick(+time)));
  addBrush(view, svg, x, lanes, height);
}

function drawTimeline(view) {
  const { profile } = view, { lanes, limit, hidden, height } = chooseLanes(view), kinds = profile.laneKinds;
  fill("timeline-tools",
    profile.level ? legend(profile.level, lanes[0].sums) : "Cache and RAM were not measured.",
    kinds.length > 1 && choice("lanes", "By", kinds.map(kind => kind.title),
      kinds.indexOf(view.laneKind), i => view.set({ lanes: kinds[i].title, lane: undefined })));
  fill("timeline",
    el("div", { class: "lanes" },
      el("div", {}, lanes.map((lane, i) => laneButton(view, lane, i))),
      el("div", { id: "chart", tabindex: 0, role: "application", "aria-describedby": "chart-help",
        "aria-label": "Time line", keydown: event => moveRange(view, event) })),
    hint(el("span", { id: "chart-help" },
      `In ${profile.unit.rate}${profile.step ? `, in steps of ${duration(profile.step)}` : ""}; ` +
      "each lane has its own scale. " +
      "Drag to choose a range, or use ← → and Shift. "),
    (hidden > 0 || view.laneLimit > 0) && button({ id: "more-lanes", click: () =>
      view.set({ laneLimit: hidden > 0 ? limit + MORE_LANES : 0 }) },
    hidden > 0 ? plural(hidden, `more ${view.laneKind.title}`) : "Show fewer")));
  drawChart(view, lanes, height);
}
