// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panels about data: contended cache lines, and the layouts of structs.
/* global byId, el, fill, hint, table, shownGroups, shareColumn, samplesColumn, groupColumn, keyColumn,
   groupSeries, newSum, addSum, matches, percent, plural, breakdown, button, ramShare */
/* exported drawLines, drawLayouts */

const LINE_BYTES = 64, FIRST_CARDS = 4, MORE_CARDS = 20;
const VERDICTS = {
  false_sharing: ["False sharing", "Threads use different bytes of this line. Move them apart."],
  true_sharing: ["True sharing", "Threads use the same bytes. Write them less often, or split them by thread."],
};
const EVIDENCE = { hitm: "Seen by the hardware (HitM).", probed: "Seen by a probe.",
  inferred: "Inferred from timing." };

// The groups of a section's series that have cost and match the search, one for each card.
function cardsOf(view, section, names) {
  return groupSeries(view.profile, view.seriesOf(section), view, keys => names.map(name => keys[name]).join("\n"))
    .filter(card => card.sum.cost > 0 &&
      card.series.some(series => matches(Object.values(series.keys), view.search)));
}

// Cards with under a hundredth of the first one's cost are shown only on request.
function fillCards(view, id, cards, noun, draw) {
  const notable = cards.filter(card => card.sum.cost >= cards[0].sum.cost / 100).length;
  const first = Math.min(notable, FIRST_CARDS), limit = view[`${id}Limit`] || first, hidden = cards.length - limit;
  fill(id, view.caveat(view.profile[id]), cards.slice(0, limit).map(draw),
    !cards.length && hint(`No ${noun} was seen here.`),
    cards.length > first && hint(button({ id: `more-${id}`, click: () =>
      view.set({ [`${id}Limit`]: hidden > 0 ? limit + MORE_CARDS : 0 }) },
    hidden > 0 ? plural(hidden, `more ${noun}`) : "Show fewer")));
}

const textColumn = (title, kind, value) => ({ title, kind, value, ascends: true, cell: value });

const keyId = keys => Object.values(keys).join("\n");

// The 64 bytes of a line, with a mark where each access starts.
function byteMap(rows) {
  const used = new Set(rows.map(row => Number(row.keys.data_offset)));
  return el("div", { class: "bytes", "aria-hidden": true }, Array.from({ length: LINE_BYTES },
    (_, i) => el("i", { class: used.has(i) ? "is-peer" : undefined, title: `byte ${i}` })));
}

function drawLines(view) {
  const { profile } = view, section = profile.lines;
  if (!section)
    return fill("lines", hint("Cache lines were not recorded. memlens run --contention records them."));
  const whole = view.wholeOf(section).cost;
  const keys = section.keys.filter(key => key.shown && key.name !== "cacheline");
  fillCards(view, "lines", cardsOf(view, section, ["host", "cacheline"]), "contended line", (line, i) => {
    const rows = groupSeries(profile, line.series, view, keyId).filter(row => row.sum.cost > 0);
    const { sharing, evidence } = line.series[0], [verdict, advice] = VERDICTS[sharing];
    const ids = (title, name) => textColumn(title, "name", row => row.series[0][name]);
    return el("article", {},
      el("h3", {}, el("span", { class: "tag" }, verdict), el("code", {}, line.keys.cacheline),
        el("small", {}, `${percent(line.sum.cost / whole)} of the cost`)),
      hint(advice, " ", EVIDENCE[evidence]), section.has("data_offset") && byteMap(rows),
      table(view, `line-${i}`, [shareColumn("Of the line", line.sum.cost), ...keys.map(keyColumn),
        ...shownGroups(profile, [line.sum]).filter(group => group.name === "op").map(group => groupColumn(group)),
        ids("Threads", "threads"), ids("CPUs", "cpus"), samplesColumn()], rows, { first: 8 }));
  });
  if (profile.unjudged >= 0.0005)
    byId("lines").append(hint(`Of all cost, ${percent(profile.unjudged)} is in accesses that could not be judged.`));
}

// "order.count|weight" counts for the member count.
function memberOf(members, field) {
  const path = field.split("|")[0];
  return members.filter(({ name }) => name && path.endsWith(`.${name}`))
    .sort((a, b) => b.name.length - a.name.length)[0];
}

// The members by offset, each with the cost of its fields, and then the fields that fit none.
function layoutRows(view, type, layout) {
  const members = (layout ? layout.members : []).map(member =>
    ({ ...member, sum: newSum(view.profile), kind: member.name ? undefined : "quiet" }));
  const others = [];
  for (const field of groupSeries(view.profile, type.series, view, keys => keys.data_field)) {
    const member = memberOf(members, field.id);
    if (member)
      addSum(member.sum, field.sum);
    else if (field.sum.cost > 0)
      others.push({ name: field.id, sum: field.sum });
  }
  return [...members, ...others];
}

// The first cache lines of a struct to scale, with the members that cost the most in bold colour.
function layoutMap(view, type, layout, rows) {
  const lines = Array.from({ length: Math.min(Math.ceil(layout.size / LINE_BYTES), 8) }, (_, i) => i);
  const piece = (row, start) => {
    const left = Math.max(row.offset - start, 0), right = Math.min(row.offset + row.size - start, LINE_BYTES);
    const heat = ramShare(view.profile, row.sum) > 0.5 ? "is-ram" : "is-0";
    return right > left && el("span", { title: row.name || "hole",
      class: !row.name ? "is-other" : row.sum.cost >= type.sum.cost / 20 ? heat : undefined,
      style: { left: percent(left / LINE_BYTES, 3), width: percent((right - left) / LINE_BYTES, 3) } },
    row.name);
  };
  return el("div", { class: "layout", "aria-hidden": true }, lines.map(line =>
    [el("small", {}, `line ${line}`), el("div", {}, [...rows].reverse().map(row => piece(row, line * LINE_BYTES)))]));
}

function layoutCard(view, type, i, whole) {
  const { profile } = view;
  const layout = profile.layouts.find(({ name, dso }) => name === type.keys.data_type && dso === type.keys.dso);
  const rows = layoutRows(view, type, layout), share = shareColumn("Of the type", type.sum.cost);
  const ifSampled = cell => row => row.sum.cost > 0 && cell(row);
  return el("article", {},
    el("h3", {}, el("code", {}, type.keys.data_type), el("small", {},
      [layout && plural(layout.size, "byte"), type.keys.dso, `${percent(type.sum.cost / whole)} of the cost`]
        .filter(Boolean).join(" · "))),
    layout ? layoutMap(view, type, layout, rows) :
      hint("Offsets are not known here, so these are only the members that have samples."),
    table(view, `type-${i}`, [{ ...share, cell: ifSampled(share.cell) },
      ...layout ? [textColumn("Offset", "number", row => row.offset),
        textColumn("Size", "number", row => row.size)] : [],
      textColumn("Member", "name", row => row.name || "[hole]"),
      ...layout ? [textColumn("Type", "name", row => row.type)] : [],
      ...shownGroups(profile, [type.sum]).map(group =>
        ({ ...groupColumn(group), cell: row => breakdown(group, row.sum) })),
      { ...samplesColumn(), cell: ifSampled(samplesColumn().cell) }], rows));
}

function drawLayouts(view) {
  const section = view.profile.fields;
  if (!section)
    return fill("fields", hint("Types were not recorded. memlens run -s +data_type,data_field records them."));
  const whole = view.wholeOf(section).cost;
  // A type without members is its own only field.
  const types = cardsOf(view, section, ["dso", "data_type"])
    .filter(type => type.series.some(({ keys }) => keys.data_field !== keys.data_type));
  fillCards(view, "fields", types, "struct", (type, i) => layoutCard(view, type, i, whole));
}
