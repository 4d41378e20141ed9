// What a search matches, and where in the tree that is.

import { ROOT } from "./tree.js";

/** @import {Entity} from "./profile.js" */
/** @import {Tree} from "./tree.js" */
/** @typedef {{test: (text: string) => boolean, fault: string}} Search */

/**
 * Null for an empty search. /TEXT/FLAGS is a regular expression, and anything else is found in
 * either case.
 * @param {string} given
 * @returns {Search | null}
 */
export function readSearch(given) {
  const wanted = given.trim();
  const [, source, flags] = /^\/(.+)\/([gimsu]*)$/.exec(wanted) ?? [];
  if (!source) {
    const lower = wanted.toLowerCase();
    return wanted ? { test: (text) => text.toLowerCase().includes(lower), fault: "" } : null;
  }
  try {
    const pattern = new RegExp(source, flags);
    return { test: (text) => text.search(pattern) >= 0, fault: "" };
  } catch (error) {
    const reason = String(error).split(": ").pop();
    return { test: () => false, fault: `Bad regular expression: ${reason}` };
  }
}

/**
 * By its name as it is or as it is shown, its module or its files.
 * @param {Search} search
 * @param {Entity} entity
 */
export function isFound({ test }, { name, shortName, module, files }) {
  return files.size > 0 && [name, shortName, module, ...files].some((text) => text && test(text));
}

/** A set of functions, and the depths at which each stack has one of them; 0 if it has none. */
export class Marks {
  /**
   * @param {Tree} tree
   * @param {Iterable<Entity>} entities
   */
  constructor(tree, entities) {
    this.entities = new Set(entities);
    this.outermost = new Uint32Array(tree.size);
    this.innermost = new Uint32Array(tree.size);
    for (let node = ROOT + 1; node < tree.size; node++) {
      const parent = tree.parent[node];
      const depth = this.entities.has(tree.frame[node].entity) ? tree.depth[node] : 0;
      this.outermost[node] = this.outermost[parent] || depth;
      this.innermost[node] = depth || this.innermost[parent];
    }
  }
}
