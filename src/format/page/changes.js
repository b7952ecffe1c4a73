// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// What diff found: each row before and after, with the changes that noise cannot explain first.
/* global d3, el, fill, hint, table, legend, shownGroups, groupColumn, keyColumn, restKeys, matches,
   amount, count, percent, ramShare, REST */
/* exported drawChanges */

const signed = (value, text) => (value < 0 ? "−" : value > 0 ? "+" : "") + text;

function relativeChange({ before, after }) {
  if (!before.value || !after.value)
    return before.value ? "gone" : after.value ? "new" : "";
  return signed(after.value - before.value, percent(Math.abs(after.value / before.value - 1)));
}

// A row may take as long as before, and yet have begun to wait for RAM.
function ramColumns(comparison) {
  const waiting = side => side.value && side.value * ramShare(comparison, side);
  const value = row => waiting(row.after) - waiting(row.before);
  return comparison.level ? [{ title: "RAM change", kind: "number", help: "Of the cost that waits for RAM",
    value, cell: row => signed(value(row), amount(Math.abs(value(row)))) }] : [];
}

function changeColumns(comparison, rows) {
  const change = row => row.after.value - row.before.value;
  const widest = d3.max(rows, row => Math.abs(change(row)));
  const side = (title, name) =>
    ({ title, kind: "number", value: row => row[name].value, cell: row => amount(row[name].value) });
  return [
    { title: `Change, ${comparison.unit[comparison.measure]}`, kind: "number", value: change,
      cell: row => signed(change(row), amount(Math.abs(change(row)))) },
    { title: "Less | more", kind: "centre", cell: row => el("div", { class: "change", "aria-hidden": true },
      el("i", { class: change(row) > 0 ? "more" : "less",
        style: { width: percent(Math.min(Math.abs(change(row)) / widest, 1) / 2) } })) },
    { title: "Percent", kind: "number", value: row => change(row) / row.before.value, cell: relativeChange },
    { title: "Verdict", value: row => !row.noise, cell: row => row.noise ? "may be noise" : "changed" },
    side("Before", "before"), side("After", "after"), ...ramColumns(comparison), ...comparison.keys.map(keyColumn),
    ...comparison.fields.flatMap((title, i) => ["before", "after"].map(name => ({ title: `${title}, ${name}`,
      kind: "number", value: row => row[name].fields[i].value, cell: row => row[name].fields[i].text }))),
  ];
}

function drawChanges(view, comparison) {
  const mark = row => ({ ...row, kind: row.noise ? "quiet" : undefined });
  const all = view.seriesOf(comparison);
  const rows = all.filter(row => matches(Object.values(row.keys), view.search)).map(mark);
  const last = [[comparison.rest, REST], [comparison.total, "[total]"]]
    .filter(([row]) => row && all === comparison.series)
    .map(([row, label]) => mark({ ...row, keys: restKeys(comparison.keys, label) }));
  const totals = [comparison.total.before, comparison.total.after];
  const groups = shownGroups(comparison, totals), group = groups.find(one => one.name === "level") || groups[0];
  const real = comparison.series.filter(row => !row.noise).length;
  fill("changes-tools", group && legend(group, totals));
  fill("changes", view.caveat(comparison),
    hint(`${count(real)} of ${count(comparison.series.length)} rows changed by more than sampling noise explains. `,
      comparison.notes.join(" "), " The panels below are of one side."),
    table(view, "changes", [...changeColumns(comparison, rows), ...group ? ["before", "after"].map(side =>
      groupColumn(group, `${group.title}, ${side}`, row => row[side])) : []], rows, { last }));
}
