// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Numbers and times as people read them.
/* global d3 */
/* exported NO_VALUE, count, plural, percent, amount, bytes, duration, clockFor, shortName */

const NO_VALUE = "–";

const count = value => Math.round(value).toLocaleString("en");

const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

function percent(share, digits = 1) {
  return Number.isFinite(share) ? `${(100 * share).toFixed(digits)}%` : NO_VALUE;
}

function amount(value) {
  if (!Number.isFinite(value))
    return NO_VALUE;
  if (value >= 1000)
    return d3.format(".3s")(value);
  if (value > 0 && value < 0.00005)
    return "<0.0001";
  return value.toFixed(value >= 100 || !value ? 0 : value >= 10 ? 1 : value >= 0.1 ? 2 : value >= 0.01 ? 3 : 4);
}

function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(value) / 10), 4), scaled = value / 1024 ** power;
  if (!value)
    return NO_VALUE;
  return `${scaled.toFixed(power && scaled < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]]
    .find(([length]) => seconds >= length) || [0.001, "ms"];
  return `${Number((seconds / size).toFixed(1))} ${unit}`;
}

// Formats and a scale for the times of `profile`, as exact as its steps are.
function clockFor(profile, local) {
  const format = local ? d3.time.format : d3.time.format.utc;
  const time = profile.step < 1 ? "%H:%M:%S.%L" : profile.step % 60 ? "%H:%M:%S" : "%H:%M";
  const text = pattern => ms => format(pattern)(new Date(ms));
  const day = text("%Y-%m-%d"), full = text(`%Y-%m-%d ${time}`);
  if (!profile.dated) {
    const elapsed = ms => `${Number(((ms - profile.start) / 1000).toFixed(3))} s`;
    return { scale: d3.scale.linear(), tick: elapsed, short: elapsed,
      ticks: (x, most) => x.copy().domain([0, profile.end - profile.start]).ticks(most).map(ms => profile.start + ms),
      range: (from, to) => `${elapsed(from)} to ${elapsed(to)}` };
  }
  return {
    scale: local ? d3.time.scale() : d3.time.scale.utc(),
    ticks: (x, most) => x.ticks(most),
    tick: ms => text(ms % 1000 ? "%M:%S.%L" : ms % 60000 ? "%H:%M:%S" :
      text("%H%M")(ms) === "0000" ? "%b %-d" : "%H:%M")(ms),
    short: day(profile.start) === day(profile.end) ? text(time) : text(`%b %-d ${time}`),
    range: (from, to) => `${full(from)} to ${(day(from) === day(to) ? text(time) : full)(to)} ` +
      (local ? text("%Z")(from) : "UTC"),
  };
}

// Without the arguments of templates, which would push a method's name out of sight.
function shortName(name) {
  let depth = 0, short = "";
  if (name.length < 60)
    return name;
  for (const character of name) {
    if (character === ">" && depth)
      depth--;
    if (!depth)
      short += character === "<" ? "<…" : character;
    if (character === "<")
      depth++;
  }
  return depth ? name : short;
}
