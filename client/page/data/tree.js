// Every stack of the page, as one tree of source lines.

/** @import {Frame} from "./profile.js" */

export const ROOT = 0;

/** A parent comes before its children, and ROOT as a child or a sibling means none. */
export class Tree {
  /**
   * @param {number[]} pairs for each node but the root, how far back its parent is, and its frame
   * @param {Frame[]} frames
   */
  constructor(pairs, frames) {
    this.size = pairs.length / 2 + 1;
    /** @type {Frame[]} */
    this.frame = new Array(this.size);
    this.parent = new Uint32Array(this.size);
    this.depth = new Uint32Array(this.size);
    this.firstChild = new Uint32Array(this.size);
    this.nextSibling = new Uint32Array(this.size);
    /** An ancestor, so chosen that any other is reached in a logarithmic number of steps. */
    this.skip = new Uint32Array(this.size);
    for (let node = 1; node < this.size; node++) {
      this.attach(node, node - pairs[2 * node - 2]);
      this.frame[node] = frames[pairs[2 * node - 1]];
    }
  }

  /**
   * @param {number} node
   * @param {number} parent
   */
  attach(node, parent) {
    const { depth, skip } = this;
    const far = skip[parent];
    this.parent[node] = parent;
    depth[node] = depth[parent] + 1;
    skip[node] = depth[parent] - depth[far] === depth[far] - depth[skip[far]] ? skip[far] : parent;
    this.nextSibling[node] = this.firstChild[parent];
    this.firstChild[parent] = node;
  }

  /**
   * @param {number} leaf
   * @param {number} depth
   */
  ancestor(leaf, depth) {
    let node = leaf;
    while (this.depth[node] > Math.max(depth, 0)) {
      node = this.depth[this.skip[node]] >= depth ? this.skip[node] : this.parent[node];
    }
    return node;
  }

  /**
   * Innermost first.
   * @param {number} leaf
   * @param {number} [limit]
   */
  stack(leaf, limit = Infinity) {
    const frames = [];
    for (let node = leaf; node !== ROOT && frames.length < limit; node = this.parent[node]) {
      frames.push(this.frame[node]);
    }
    return frames;
  }
}
