// Where the boxes of the graph are.

import { sumOf } from "../tools.js";

/** @import {Branch} from "../data/branch.js" */
/**
 * @typedef {object} Box
 * @property {Branch} branch
 * @property {Box | null} parent
 * @property {number} row
 * @property {number} x
 * @property {number} width
 * @property {boolean} isClosed what it holds is too narrow to draw
 */

const NARROWEST_BOX = 2;
/** A crowd that is wider than this is drawn in parts. */
const WIDEST_CROWD = 80;

/**
 * The children that are too narrow become crowds, so that they do not look like self time, and
 * can be zoomed into.
 * @param {Branch} branch
 * @param {number} scale
 */
function visibleChildren(branch, scale) {
  const isWide = (/** @type {Branch} */ child) => child.size * scale >= NARROWEST_BOX;
  const children = branch.children.filter(isWide);
  const narrow = branch.children.slice(children.length);
  const width = scale * sumOf(narrow, (child) => child.size);
  const rest = narrow.length > 1 ? branch.crowds(children.length, width > WIDEST_CROWD) : narrow;
  return children.concat(rest.filter(({ size }) => size > 0));
}

/**
 * Row by row, and from left to right.
 * @param {Branch[]} trail from the root to the branch that fills the width
 * @param {number} width
 * @param {number} lastRow
 */
export function layOut(trail, width, lastRow) {
  const scale = width / trail[trail.length - 1].size;
  /** @type {Box[]} */
  const boxes = [];
  for (const branch of Number.isFinite(scale) ? trail : []) {
    boxes.push({
      branch,
      parent: boxes.at(-1) ?? null,
      row: boxes.length,
      x: 0,
      width,
      isClosed: false,
    });
  }
  for (let at = trail.length - 1; at < boxes.length && boxes[at].row < lastRow; at++) {
    const parent = boxes[at];
    let { x } = parent;
    for (const branch of parent.isClosed ? [] : visibleChildren(parent.branch, scale)) {
      const own = branch.size * scale;
      const isClosed = branch.isCrowd || own < NARROWEST_BOX;
      boxes.push({ branch, parent, row: parent.row + 1, x, width: own, isClosed });
      x += own;
    }
  }
  return boxes;
}

/**
 * The state's `zoom` for BOX.
 * @param {Box} box
 */
export function zoomOf(box) {
  const ids = [];
  for (let at = box; at.parent; at = at.parent) {
    ids.push(at.branch.id);
  }
  return ids.reverse().join(".");
}
