// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The main table, which the reader can regroup by any of its keys.
/* global d3, el, fill, hint, table, legend, shownGroups, shareColumn, rateColumn, samplesColumn,
   footprintColumn, groupColumn, keyColumn, groupSeries, sumsByStep, remainder, matches,
   stackedAreas, REST, NO_VALUE */
/* exported drawRows, restKeys */

const TREND_WIDTH = 84, TREND_HEIGHT = 18;

function trendColumn(view) {
  const { profile } = view, { steps } = profile;
  const x = d3.scale.linear().domain([profile.start, profile.end]).range([0, TREND_WIDTH]);
  return { title: "Over time", cell(row) {
    const cell = el("div", { class: "trend", "aria-hidden": true });
    const svg = d3.select(cell).append("svg").attr({ width: TREND_WIDTH, height: TREND_HEIGHT });
    if (row.series)
      stackedAreas(svg, profile, sumsByStep(profile, row.series), x, TREND_HEIGHT - 2);
    if (row.series && view.narrowed)
      svg.append("rect").attr({ class: "chosen", x: x(steps[view.from].start), y: TREND_HEIGHT - 2,
        width: Math.max(x(steps[view.to].end) - x(steps[view.from].start), 1), height: 2 });
    return cell;
  } };
}

// Metrics were computed when the page was written, so they hold only for a whole series.
function metricColumn(view, title, i) {
  const metric = row => !view.narrowed && row.series && row.series.length === 1 ?
    row.series[0].metrics[i] : { text: NO_VALUE };
  return { title, kind: "number", help: "Known only for all of the time, and by all keys",
    value: row => metric(row).value === null ? NaN : metric(row).value,
    cell: row => metric(row).text };
}

function keyToggle(view, { name, title }, names) {
  const checked = names.includes(name);
  const toggle = () => view.set({ keys: checked ? names.filter(one => one !== name) : [...names, name] });
  return el("label", {}, el("input", { id: `key-${name}`, type: "checkbox", change: toggle,
    checked: checked ? "" : undefined }), title);
}

const restKeys = (keys, label) => keys.length ? { [keys[0].name]: label } : {};

function drawRows(view) {
  const { profile } = view, section = profile.rows, whole = view.wholeOf(section);
  const names = view.keys || section.keys.filter(key => key.shown).map(key => key.name);
  const keys = section.keys.filter(key => names.includes(key.name));
  const chosen = view.seriesOf(section), idOf = values => names.map(name => values[name]).join("\n");
  const rows = groupSeries(profile,
    chosen.filter(series => matches(Object.values(series.keys), view.search)), view, idOf)
    .filter(row => row.sum.samples || row.sum.cost);
  const rest = remainder(whole, rows.map(row => row.sum)), groups = shownGroups(profile, [whole]);
  fill("rows-tools", el("fieldset", {}, el("legend", {}, "Group by"),
    section.keys.filter(key => key.shown || key.varies).map(key => keyToggle(view, key, names))));
  fill("rows", view.caveat(section),
    !rows.length && hint(view.search ? "No row matches the search." : "No row has samples here."),
    table(view, "rows", [
      shareColumn("Share", whole.cost), rateColumn(view), ...keys.map(keyColumn),
      ...profile.steps.length > 1 ? [trendColumn(view)] : [],
      ...groups.map(group => groupColumn(group)),
      ...rows.some(row => row.sum.footprint) ? [footprintColumn()] : [],
      ...profile.metrics.map((title, i) => metricColumn(view, title, i)), samplesColumn(),
    ], rows, { last: rest.samples >= 1 ? [{ keys: restKeys(keys, REST), sum: rest }] : [] }),
    el("p", { class: "legends" }, groups.map(group => legend(group, [whole]))));
}
