// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What the reader has chosen, and the controls for it. The choice is kept in the address.
/* global byId, el, fill, button, choice, hint, hideTip, keepingFocus, readPage, clockFor, newSum,
   addSeries, secondsIn, ramShare, amount, percent, count, duration, drawTimeline, drawRows,
   drawFlame, drawLines, drawLayouts, drawChanges */

const EVERYTHING = { from: undefined, to: undefined, lane: undefined, search: "", zoom: [] };

// Anybody may have edited the address, so whatever does not fit is ignored when it is used.
function readAddress(page) {
  const saved = new URLSearchParams(location.hash.slice(1));
  const index = name => /^\d+$/.test(saved.get(name)) ? Number(saved.get(name)) : undefined;
  return { ...EVERYTHING, tables: {}, from: index("from"), to: index("to"),
    shown: page.profiles[index("shown")] ? index("shown") : undefined,
    lanes: saved.get("lanes") || undefined, lane: saved.has("lane") ? saved.get("lane") : undefined,
    search: saved.get("search") || "" };
}

function writeAddress(state) {
  const saved = ["shown", "from", "to", "lanes", "lane", "search"]
    .map(name => [name, state[name]]).filter(([, value]) => value !== undefined && value !== "");
  history.replaceState(null, "", `#${new URLSearchParams(saved)}`);
}

// The state, with what follows from it. Every panel is drawn from this alone.
function viewOf(page, state, set) {
  const profile = page.profiles[state.shown] || page.profiles.find(one => one.side === "after") || page.profiles[0];
  const last = profile.steps.length - 1;
  const from = Math.min(state.from || 0, last);
  const to = state.to === undefined ? last : Math.min(Math.max(state.to, from), last);
  const laneKind = profile.laneKinds.find(kind => kind.title === state.lanes) || profile.laneKinds[0];
  const lane = laneKind && state.lane, seconds = secondsIn(profile, { from, to });
  const narrows = section => lane !== undefined && laneKind.narrows(section);
  const sumOf = list => list.reduce((sum, series) => addSeries(sum, series, { from, to }), newSum(profile));
  const everything = sumOf(profile.totals.series);
  const whole = lane === undefined ? everything :
    sumOf(laneKind.section.series.filter(series => laneKind.nameOf(series.keys) === lane));
  return { ...state, set, profile, from, to, lane, laneKind, seconds, whole,
    narrowed: from > 0 || to < last,
    clock: clockFor(profile, state.local),
    rate: sum => sum.cost * profile.unit.scale / seconds,
    wholeOf: section => narrows(section) ? whole : everything,
    seriesOf: section => narrows(section) ?
      section.series.filter(series => laneKind.namesOf(series.keys).includes(lane)) : section.series,
    caveat: section => lane !== undefined && !narrows(section) && el("p", { class: "note" },
      `These rows have no key for the ${laneKind.title}, so they are not narrowed to ${lane}.`),
  };
}

function drawControls(page, view) {
  const { profile, clock } = view, { steps } = profile;
  const titles = page.profiles.map(one => [one.side, one.title].filter(Boolean).join(": "));
  fill("controls",
    titles.length > 1 && choice("shown", "Show", titles, page.profiles.indexOf(profile), shown =>
      view.set({ shown, from: undefined, to: undefined, keys: undefined })),
    steps.length > 1 && [
      choice("from", "From", steps.map(step => clock.short(step.start)), view.from, from =>
        view.set({ from, to: view.to < from ? undefined : view.to })),
      choice("to", "to", steps.map(step => clock.short(step.end)), view.to, to =>
        view.set({ to, from: view.from > to ? undefined : view.from }))],
    view.lane !== undefined && el("span", { class: "tag", title: view.lane }, view.lane));
  byId("reset").setAttribute("aria-disabled",
    !view.narrowed && view.lane === undefined && !view.search && !view.zoom.length);
}

function drawFigures(view) {
  const { profile, whole } = view, ram = ramShare(profile, whole);
  const figure = (value, label) => el("div", {}, el("b", {}, value), " ", el("span", {}, label));
  fill("figures", figure(amount(view.rate(whole)), profile.unit.rate),
    Number.isNaN(ram) ? figure("Unknown", "share that waits for RAM") : figure(percent(ram, 0), "waits for RAM"),
    figure(count(whole.samples), "samples"), view.seconds > 0 && figure(duration(view.seconds), "sampled"),
    profile.lost > 0 && figure(count(profile.lost), "lost in all"));
}

function drawHeader(view) {
  const { profile, clock } = view;
  const subject = [profile.host, profile.side, clock.range(profile.start, profile.end), profile.title];
  document.title = ["memlens", ...subject].filter(Boolean).join(" · ");
  fill("subject", subject.filter(Boolean).join(" · "));
  fill("settings",
    profile.dated && choice("zone", "Time", ["UTC", "local"], view.local ? 1 : 0, local => view.set({ local })),
    choice("theme", "Theme", ["system", "light", "dark"], view.theme || 0, theme => view.set({ theme })));
  document.documentElement.style.colorScheme = ["", "light", "dark"][view.theme || 0];
}

function drawCaveats(page, { profile }) {
  const cuts = [...profile.cuts, ...profile.step > profile.quantum ?
    [`times of ${duration(profile.quantum)} are merged into steps of ${duration(profile.step)}`] : []];
  fill("cuts",
    cuts.length > 0 && el("p", { class: "note" },
      `So that this page opens quickly, ${cuts.join("; ")}. A page made with --since or --where has more detail.`),
    profile.untimed > 0 && el("p", { class: "note" },
      `${percent(profile.untimed)} of the cost has no time, and is not on this page.`));
  fill("about", page.profiles.map(one => hint(one.side && `${one.side}: `, one.summary)));
}

function draw(page, view) {
  const { title, source } = view.profile;
  const comparison = page.comparisons.find(one => one.title === title && one.source === source);
  hideTip();
  drawHeader(view);
  drawCaveats(page, view);
  drawControls(page, view);
  drawFigures(view);
  byId("changes-panel").hidden = !comparison;
  if (comparison)
    drawChanges(view, comparison);
  for (const drawPanel of [drawTimeline, drawRows, drawFlame, drawLines, drawLayouts])
    drawPanel(view);
}

function start() {
  const page = readPage(), search = byId("search");
  const state = readAddress(page);
  const set = changes => {
    Object.assign(state, changes);
    search.value = state.search;
    keepingFocus(() => draw(page, viewOf(page, state, set)));
    writeAddress(state);
  };
  if (!page.profiles.length)
    return fill("page", el("p", { class: "note" }, "There are no samples to show."));
  byId("finder").append(button({ id: "reset", title: "Esc", click: () => set(EVERYTHING) }, "Reset"));
  search.addEventListener("input", () => set({ search: search.value }));
  addEventListener("resize", () => set({}));
  addEventListener("hashchange", () => set(readAddress(page)));
  addEventListener("keydown", event => {
    if (event.key === "Escape") {
      set(event.target === search ? { search: "" } : EVERYTHING);
    } else if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
  set({});
}

addEventListener("DOMContentLoaded", start);
