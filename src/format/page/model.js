// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The data that html.c writes, and its sums over a range of time.
//
// A section has keys and series. A series has a value for each key, and cells: for each step in
// which it had samples, the step's index, samples, cost, footprint, and then the share in
// thousandths of each bucket in its `columns`. A sum has the cost in every column of the profile.
/* exported readPage, newSum, addSum, addSeries, sumsByStep, groupSeries, remainder, ramShare,
   secondsIn, matches, REST */

const REST = "[rest]";
const CELL_HEAD = 4;
const WORKLOAD_KEYS = ["cgroup", "container", "pod"];

// Numbers the buckets of all groups, which is how cells refer to them.
function numberColumns(owner) {
  const buckets = owner.groups.flatMap(group => group.buckets);
  buckets.forEach((bucket, column) => Object.assign(bucket, { column }));
  owner.width = buckets.length;
  owner.level = owner.groups.find(group => group.name === "level");
}

function indexKeys(section) {
  section.has = name => section.keys.some(key => key.name === name);
  for (const key of section.keys)
    key.varies = section.series.some(({ keys }) => keys[key.name] !== section.series[0].keys[key.name]);
  // As after -s time, whose only key is the time line itself.
  if (!section.keys.some(key => key.shown))
    section.keys.forEach(key => Object.assign(key, { shown: key.varies }));
}

function workloadName(keys) {
  const known = [keys.pod, keys.container].filter(name => name && !name.startsWith("["))
    .map(name => name.replace(/^([0-9a-f]{12})[0-9a-f]{52}$/, "$1")); // as container tools shorten an id
  return known.join("/") || keys.cgroup || keys.pod || keys.container;
}

// Rows may have been logged with only some of a workload's keys, which may still tell its name.
function workloadLanes(totals) {
  const names = new Map();
  const id = keys => WORKLOAD_KEYS.map(key => keys[key]).join("\n");
  const covers = (workload, keys) =>
    WORKLOAD_KEYS.every(key => !(key in keys) || keys[key] === workload[key]);
  return {
    title: "workload", section: totals,
    narrows: section => WORKLOAD_KEYS.some(section.has),
    namesOf(keys) {
      if (!names.has(id(keys)))
        names.set(id(keys), totals.series.filter(workload => covers(workload.keys, keys))
          .map(workload => workloadName(workload.keys)));
      return names.get(id(keys));
    },
    nameOf: workloadName,
  };
}

function keyLanes(title, key, section) {
  return { title, section, narrows: other => other.has(key), nameOf: keys => keys[key],
    namesOf: keys => [keys[key]] };
}

// The ways to split the time line into two lanes or more.
function laneKinds({ totals, rows }) {
  const splits = kind => new Set(kind.section.series.map(series => kind.nameOf(series.keys))).size > 1;
  return [
    WORKLOAD_KEYS.some(totals.has) && workloadLanes(totals),
    rows.has("comm") && keyLanes("command", "comm", rows),
    totals.has("host") && keyLanes("host", "host", totals),
  ].filter(kind => kind && splits(kind));
}

function readPage() {
  const read = kind => [...document.querySelectorAll(`script.${kind}`)].map(node => JSON.parse(node.textContent));
  const page = { profiles: read("profile"), comparisons: read("comparison") };
  for (const profile of page.profiles) {
    numberColumns(profile);
    [profile.totals, profile.rows, profile.lines, profile.fields].filter(Boolean).forEach(indexKeys);
    profile.start = profile.steps[0].start;
    profile.end = profile.steps[profile.steps.length - 1].end;
    profile.laneKinds = laneKinds(profile);
  }
  page.comparisons.forEach(numberColumns);
  page.comparisons.forEach(indexKeys);
  return page;
}

const newSum = profile =>
  ({ samples: 0, cost: 0, footprint: 0, buckets: new Float64Array(profile.width) });

function addSum(sum, part) {
  sum.samples += part.samples;
  sum.cost += part.cost;
  sum.footprint = Math.max(sum.footprint, part.footprint);
  part.buckets.forEach((cost, column) => { sum.buckets[column] += cost; });
  return sum;
}

function addCell(sum, { cells, columns }, at) {
  sum.samples += cells[at + 1];
  sum.cost += cells[at + 2];
  sum.footprint = Math.max(sum.footprint, cells[at + 3]);
  for (let i = 0; i < columns.length; i++)
    sum.buckets[columns[i]] += cells[at + 2] * cells[at + CELL_HEAD + i] / 1000;
}

function addSeries(sum, series, { from, to }) {
  for (let at = 0; at < series.cells.length; at += CELL_HEAD + series.columns.length)
    if (series.cells[at] >= from && series.cells[at] <= to)
      addCell(sum, series, at);
  return sum;
}

function sumsByStep(profile, list) {
  const sums = profile.steps.map(() => newSum(profile));
  for (const series of list)
    for (let at = 0; at < series.cells.length; at += CELL_HEAD + series.columns.length)
      addCell(sums[series.cells[at]], series, at);
  return sums;
}

// Merges the series that `idOf` gives one id. The costliest within `range` come first.
function groupSeries(profile, list, range, idOf) {
  const groups = new Map();
  for (const series of list) {
    const id = idOf(series.keys);
    if (!groups.has(id))
      groups.set(id, { id, keys: series.keys, series: [], sum: newSum(profile) });
    groups.get(id).series.push(series);
    addSeries(groups.get(id).sum, series, range);
  }
  return [...groups.values()].sort((a, b) => b.sum.cost - a.sum.cost);
}

// What `whole` has beyond `parts`.
function remainder(whole, parts) {
  const left = field => Math.max(parts.reduce((rest, part) => rest - field(part), field(whole)), 0);
  return { samples: left(sum => sum.samples), cost: left(sum => sum.cost), footprint: 0,
    buckets: whole.buckets.map((_, column) => left(sum => sum.buckets[column])) };
}

// As the metric ram_bound: undefined if the level of most of the cost is unknown, or if no RAM was
// seen and that of most accesses is unknown.
function ramShare({ level }, sum) {
  const share = name =>
    sum.buckets[level.buckets.find(bucket => bucket.name === name).column] / sum.cost;
  if (!level)
    return NaN;
  const tolerated = share("ram") > 0 ? 0.5 : share("cache") + share("peer");
  return share("other") <= tolerated ? share("ram") : NaN;
}

function secondsIn({ steps, seconds }, { from, to }) {
  return to - from + 1 === steps.length ? seconds :
    steps.slice(from, to + 1).reduce((sum, step) => sum + step.seconds, 0);
}

// Whether each word of `search` is in one of `names`, in any letter case.
function matches(names, search) {
  const text = names.join("\n").toLowerCase();
  return search.toLowerCase().split(/\s+/).every(word => text.includes(word));
}
