// Weight over time, in the columns of the strip.

import { lengthOf } from "../data/filter.js";
import { sumOf } from "../tools.js";

/** @import {Entry} from "../data/profile.js" */

const COLUMNS_MIN = 20;
/** A column spans this many timer samples at least, or a steady load would look like a comb. */
const COLUMN_SAMPLES = 5;

/**
 * A wait is spread over the columns that it covers, as a change of level at each end.
 * @param {Entry[]} entries
 * @param {number} first the time at which the first column starts
 * @param {number} span
 * @param {number} most how many columns there is room for
 */
export function levelsOf(entries, first, span, most) {
  const timed = entries.filter(({ bucket }) => bucket.measure.isTime && !bucket.isOff);
  const period = sumOf(timed, ({ weight }) => weight) / timed.length || 0;
  const count = Math.max(Math.floor(Math.min(most, span / (COLUMN_SAMPLES * period))), COLUMNS_MIN);
  const step = span / count;
  const place = (/** @type {number} */ time) =>
    Math.min(Math.max((time - first) / step, 0), count - 1e-9);
  const on = new Float64Array(count);
  const off = new Float64Array(count);
  const rise = new Float64Array(count + 1);
  /** @type {(position: number, sign: number) => void} */
  const addEdge = (position, sign) => {
    off[Math.floor(position)] += sign * step * (1 - (position % 1));
    rise[Math.floor(position) + 1] += sign * step;
  };
  for (const entry of entries) {
    if (lengthOf(entry) > 0) {
      addEdge(place(entry.end - lengthOf(entry)), 1);
      addEdge(place(entry.end), -1);
    } else {
      (entry.bucket.isOff ? off : on)[Math.floor(place(entry.end))] += entry.weight;
    }
  }
  for (let column = 0, level = 0; column < count; column++) {
    level += rise[column];
    off[column] += level;
  }
  return { on, off };
}
