// The parts of the page that no control changes.

import { Clock } from "./data/clock.js";
import { byId, element } from "./dom.js";
import { formatLength, printable } from "./format.js";
import { OFF_CPU, changeColour, kindLegend } from "./graph/colours.js";

/** @import {Profile, Recording} from "./data/profile.js" */

/** @param {Profile} profile */
function legendOf({ isComparison, entities, hasOffCpuSamples, stalls, clock }) {
  if (isComparison) {
    return [
      ["slower", changeColour(0, 1)],
      ["faster", changeColour(1, 0)],
    ];
  }
  return [
    ...kindLegend(new Set([...entities.values()].map(({ kind }) => kind))),
    ...(hasOffCpuSamples ? [["off-CPU", OFF_CPU]] : []),
    ...(stalls.length > 0 ? [["stall", "var(--stall)"]] : []),
    ...(clock.gaps.some(({ from, to }) => from < to) ? [["no data", "var(--no-data)"]] : []),
  ];
}

/**
 * @param {Recording} recording
 * @param {number} [scale]
 */
function qualityOf(recording, scale = 1) {
  const missing = new Clock(recording).missing({ from: 0, to: Infinity });
  return (
    (recording.window ?? recording.quality) +
    (missing > 0 ? `; no data for ${formatLength(missing)}` : "") +
    (scale === 1 ? "" : `; weights times ${Number(scale.toPrecision(3))}`)
  );
}

/** @param {Profile} profile */
export function showHeader(profile) {
  const { recording, before, filter, scale } = profile.data;
  const options = Object.entries(filter).map(
    ([name, value]) =>
      `--${name}${value && ` ${/^[\w.:/-]+$/.test(value) ? value : `'${printable(value)}'`}`}`,
  );
  const hasTwoFiles = before && !before.window;
  document.title = printable(hasTwoFiles ? `${before.name} → ${recording.name}` : recording.name);
  document.body.classList.toggle("graphless", profile.measures.size === 0);
  byId("title").textContent = document.title;
  byId("started").textContent = recording.window ? recording.quality : profile.clock.describe();
  byId("filter").textContent = options.length > 0 ? `Made with ${options.join(" ")}` : "";
  byId("quality").textContent = before
    ? `before: ${qualityOf(before, scale)}\nafter: ${qualityOf(recording)}`
    : qualityOf(recording);
  for (const [label, colour] of legendOf(profile)) {
    byId("legend")
      .appendChild(element("span", "", label))
      .style.setProperty("--swatch", colour);
  }
}
