// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A table that sorts by any column, and the columns that several panels share.
/* global el, button, percent, count, amount, bytes, shortName, NO_VALUE */
/* exported table, legend, shade, breakdown, shownGroups, shareColumn, rateColumn, samplesColumn,
   footprintColumn, groupColumn, keyColumn */

const FIRST_ROWS = 15, MORE_ROWS = 100;
// The bucket by whose share a group's column sorts: the one that tends to cost the most.
const SORT_BUCKETS = { op: "store", level: "ram", pattern: "chase", cache: "l3", memory: "ram",
  snoop: "hitm", dtlb: "miss" };

// The class that colours a bucket.
function shade(group, bucket) {
  const own = group.name === "level" || ["none", "other", "ram"].includes(bucket.name);
  return own ? `is-${bucket.name}` : `is-${group.buckets.indexOf(bucket) % 7}`;
}

function legend(group, sums) {
  const used = group.buckets.filter(bucket => sums.some(sum => sum.buckets[bucket.column] > 0));
  return el("span", { class: "legend" }, el("b", {}, group.title), used.map(bucket =>
    el("span", {}, el("i", { class: shade(group, bucket) }), bucket.label)));
}

// A bar of the buckets of `group`. The wide ones are named, so that colour is not the only sign.
function breakdown(group, sum) {
  const parts = group.buckets
    .map(bucket => ({ bucket, share: sum.buckets[bucket.column] / sum.cost }))
    .filter(part => part.share >= 0.0005);
  const label = parts.map(part => `${part.bucket.label} ${percent(part.share)}`).join(", ");
  return parts.length > 0 && el("div", { class: "bar", role: "img", "aria-label": label, title: label },
    parts.map(({ bucket, share }) =>
      el("span", { class: shade(group, bucket), style: { flexGrow: 100 * share } },
        share >= 0.48 && bucket.label, share >= 0.8 && ` ${percent(share, 0)}`)));
}

// The groups that say more of `sums` than "other".
const shownGroups = (owner, sums) => owner.groups.filter(group => group.buckets.some(bucket =>
  bucket.name !== "other" && sums.some(sum => sum.buckets[bucket.column] > 0)));

const numberColumn = (title, value, format) =>
  ({ title, value, kind: "number", cell: row => format(value(row)) });

function shareColumn(title, whole) {
  return { title, kind: "number", value: row => row.sum.cost, cell: row =>
    el("div", { class: "share" },
      el("i", { style: { width: percent(Math.min(row.sum.cost / whole, 1)) } }),
      el("span", {}, percent(row.sum.cost / whole))) };
}

const rateColumn = view => numberColumn(view.profile.unit.rate, row => view.rate(row.sum), amount);
const samplesColumn = () => numberColumn("Samples", row => row.sum.samples, count);
const footprintColumn = () => numberColumn("Footprint", row => row.sum.footprint, bytes);

function groupColumn(group, title = group.title, sumOf = row => row.sum) {
  const bucket = group.buckets.find(({ name }) => name === SORT_BUCKETS[group.name]);
  return { title, help: `Sort by the share of ${bucket.label}`,
    value: row => sumOf(row).buckets[bucket.column] / sumOf(row).cost,
    cell: row => breakdown(group, sumOf(row)) || NO_VALUE };
}

function keyColumn({ name, title, numeric }) {
  return { title, kind: `name key-${name}`, ascends: true,
    value: row => numeric ? Number(row.keys[name]) : row.keys[name],
    cell: row => el("span", { title: row.keys[name] }, el("bdi", { dir: "ltr" }, shortName(row.keys[name] || ""))) };
}

function sorted(rows, column, ascends) {
  const missing = value => value === undefined || value === null || Number.isNaN(value);
  return rows.map(row => [column.value(row), row])
    .sort(([a], [b]) => missing(a) - missing(b) || ((a > b) - (a < b)) * (ascends ? 1 : -1))
    .map(([, row]) => row);
}

// Rows stay in their order until a column is chosen. Those of `last` stay at the end.
function table(view, id, columns, rows, { last = [], first = FIRST_ROWS } = {}) {
  const state = view.tables[id] || { limit: first };
  const change = changes => view.set({ tables: { ...view.tables, [id]: { ...state, ...changes } } });
  const by = columns.find(column => column.title === state.by);
  const head = (column, i) => el("th", { scope: "col", class: column.kind,
    "aria-sort": column === by ? state.ascends ? "ascending" : "descending" : undefined },
  column.value ? button({ id: `${id}-sort-${i}`, title: column.help, click: () =>
    change({ by: column.title, ascends: column === by ? !state.ascends : column.ascends }) },
  column.title) : column.title);
  const line = row => el("tr", { class: row.kind },
    columns.map(column => el("td", { class: column.kind }, column.cell(row))));
  const shown = (by ? sorted(rows, by, state.ascends) : rows).slice(0, state.limit);
  const more = rows.length > state.limit;
  return [
    el("div", { class: "scroll" }, el("table", { id: `${id}-table` },
      el("thead", {}, el("tr", {}, columns.map(head))),
      el("tbody", {}, shown.map(line)), el("tfoot", {}, last.map(line)))),
    rows.length > first && el("p", { class: "hint" },
      `${count(shown.length)} of ${count(rows.length)} rows `,
      button({ id: `${id}-more`, click: () => change({ limit: more ? state.limit + MORE_ROWS : first }) },
        more ? "Show more" : "Show fewer")),
  ];
}
