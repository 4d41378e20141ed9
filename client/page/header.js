// The parts of the page that no control changes.

import { byId, element } from "./dom.js";
import { printable } from "./format.js";
import { OFF_CPU, changeColour, kindLegend } from "./graph/colours.js";

/** @import {Profile} from "./data/profile.js" */

/** @param {Profile} profile */
function legendOf({ isComparison, entities, buckets, stalls }) {
  if (isComparison) {
    return [
      ["slower", changeColour(0, 1)],
      ["faster", changeColour(1, 0)],
    ];
  }
  return [
    ...kindLegend(new Set([...entities.values()].map(({ kind }) => kind))),
    ...(buckets.some(({ isOff, measure }) => isOff && !measure.isOfStalls)
      ? [["off-CPU", OFF_CPU]]
      : []),
    ...(stalls.length > 0 ? [["stall", "var(--stall)"]] : []),
  ];
}

/** @param {Profile} profile */
export function showHeader(profile) {
  const { recording, before, filter } = profile.data;
  const options = Object.entries(filter).map(
    ([name, value]) =>
      `--${name}${value && ` ${/^[\w.:/-]+$/.test(value) ? value : `'${printable(value)}'`}`}`,
  );
  document.title = printable(before ? `${before.name} → ${recording.name}` : recording.name);
  document.body.classList.toggle("graphless", profile.measures.size === 0);
  byId("title").textContent = document.title;
  byId("started").textContent = printable(recording.started ?? "").replace(/T(.{8}).*Z/, " $1 UTC");
  byId("filter").textContent = options.length > 0 ? `Made with ${options.join(" ")}` : "";
  byId("quality").textContent = before
    ? `before: ${before.quality}\nafter: ${recording.quality}`
    : recording.quality;
  for (const [label, colour] of legendOf(profile)) {
    byId("legend")
      .appendChild(element("span", "", label))
      .style.setProperty("--swatch", colour);
  }
}
