// Adds up samples by function, by call or by line.

import { obtain } from "../tools.js";
import { ROOT } from "./tree.js";

/** @import {Item} from "./filter.js" */
/** @import {Entity} from "./profile.js" */
/** @import {Tree} from "./tree.js" */
/** @typedef {{weight: number, other: number}} Amount see Item */
/**
 * @template Key
 * @typedef {{key: Key, self: Amount, total: Amount}} Row
 */

/**
 * @param {Iterable<Amount>} amounts
 * @returns {Amount}
 */
export function addUp(amounts) {
  const sum = { weight: 0, other: 0 };
  for (const { weight, other } of amounts) {
    sum.weight += weight;
    sum.other += other;
  }
  return sum;
}

export class Tally {
  /**
   * @param {Tree} tree
   * @param {Item[]} items
   */
  constructor(tree, items) {
    this.tree = tree;
    this.whole = addUp(items);
    // Each has a node's weight, and then its other weight.
    this.self = new Float64Array(2 * tree.size);
    this.total = new Float64Array(2 * tree.size);
    for (const { node, own, weight, other } of items) {
      this.self[2 * own] += weight;
      this.self[2 * own + 1] += other;
      this.total[2 * node] += weight;
      this.total[2 * node + 1] += other;
    }
    for (let node = tree.size - 1; node > ROOT; node--) {
      this.total[2 * tree.parent[node]] += this.total[2 * node];
      this.total[2 * tree.parent[node] + 1] += this.total[2 * node + 1];
    }
  }

  /**
   * Only a key's outermost node on each path adds to its total, so recursion counts once.
   * @template Key
   * @param {(node: number) => Key | null} keyOf
   * @returns {Row<Key>[]}
   */
  rows(keyOf) {
    const {
      tree: { firstChild, nextSibling, parent },
      self,
      total,
    } = this;
    /** @type {Map<Key, Row<Key> & {onPath: number}>} */
    const rows = new Map();
    const path = [];
    for (let next = firstChild[ROOT]; next !== ROOT; ) {
      let node = next;
      const isUsed = total[2 * node] + total[2 * node + 1] > 0;
      const key = isUsed ? keyOf(node) : null;
      const row =
        key === null
          ? null
          : obtain(rows, key, () => ({ key, self: addUp([]), total: addUp([]), onPath: 0 }));
      if (row) {
        row.self.weight += self[2 * node];
        row.self.other += self[2 * node + 1];
      }
      if (row && row.onPath++ === 0) {
        row.total.weight += total[2 * node];
        row.total.other += total[2 * node + 1];
      }
      path.push(row);
      next = isUsed ? firstChild[node] : ROOT;
      for (; next === ROOT && node !== ROOT; node = parent[node]) {
        const left = path.pop();
        if (left) {
          left.onPath--;
        }
        next = nextSibling[node];
      }
    }
    return [...rows.values()];
  }

  functions() {
    return this.rows((node) => this.tree.frame[node].entity);
  }

  /**
   * A function's calls of itself have no row.
   * @param {Entity} entity
   * @param {"callers" | "callees"} which
   */
  calls(entity, which) {
    const { frame, parent } = this.tree;
    return this.rows((node) => {
      const [caller, callee] = [frame[parent[node]]?.entity, frame[node].entity];
      const [own, other] = which === "callers" ? [callee, caller] : [caller, callee];
      return own === entity && other && other !== entity ? other : null;
    });
  }

  /** @param {Entity} entity */
  lines(entity) {
    const { frame } = this.tree;
    return this.rows((node) =>
      frame[node].entity === entity && frame[node].file ? frame[node] : null,
    );
  }
}
