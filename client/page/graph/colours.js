// The colours of boxes. Each is opaque, and light enough for INK to be read on it in either scheme.

import { hashOf } from "../tools.js";

/** @import {Entity} from "../data/profile.js" */

export const INK = "#14181d";
export const PLAIN = "hsl(218 12% 82%)";
export const UNMATCHED = "hsl(218 6% 74%)";
export const MATCH = "hsl(315 85% 72%)";
export const OFF_CPU = "hsl(211 77% 75%)";

/**
 * For each kind of frame: what the legend calls it, its least hue, how much more that may be, and
 * its saturation.
 * @type {Record<string, [string, number, number, number] | undefined>}
 */
const KIND_COLOURS = {
  python: ["Python", 85, 40, 58],
  java: ["Java", 150, 30, 52],
  js: ["JavaScript", 52, 16, 82],
  native: ["native", 8, 34, 88],
  machinery: ["runtime", 24, 16, 28],
  kernel: ["kernel", 258, 12, 58],
};

/** @param {string} text */
function fractionOf(text) {
  return hashOf(text) / 2 ** 32;
}

/**
 * A module's functions have like hues, and a function has the same colour wherever it is.
 * @param {Pick<Entity, "id" | "module" | "kind">} entity
 */
export function entityColour({ id, module, kind }) {
  const known = KIND_COLOURS[kind];
  if (!known) {
    return PLAIN;
  }
  const [, hue, spread, saturation] = known;
  const shift = 0.4 * fractionOf(module) + 0.6 * fractionOf(id);
  const lightness = (kind === "kernel" ? 75 : 67) + 10 * fractionOf(`${id} `);
  return `hsl(${hue + spread * shift} ${saturation}% ${lightness}%)`;
}

/**
 * @param {number} before
 * @param {number} after
 */
export function changeColour(before, after) {
  const change = (after - before) / Math.max(before, after);
  const strength = Math.min(1, 1.5 * Math.abs(change));
  return `hsl(${change > 0 ? 4 : 213} ${82 * Math.sqrt(strength)}% ${88 - 19 * strength}%)`;
}

/**
 * @param {Set<string>} kinds
 * @returns {string[][]} a name and a colour for each
 */
export function kindLegend(kinds) {
  return Object.entries(KIND_COLOURS).flatMap(([kind, known]) =>
    known && kinds.has(kind) ? [[known[0], entityColour({ id: kind, module: kind, kind })]] : [],
  );
}
