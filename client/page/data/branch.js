// The tree that the graph draws. A branch finds its children only when it is wide enough to be
// seen, so the cost follows the screen and not the recording.

import { descending, groupBy, hashOf, obtain } from "../tools.js";
import { Marks } from "./search.js";
import { Tally, addUp } from "./tally.js";

/** @import {Item} from "./filter.js" */
/** @import {Entity} from "./profile.js" */
/** @import {Tree} from "./tree.js" */

/** A function is large if it has this share of the graph. */
const LARGE_SHARE = 0.04;
/** Crowds with less than this share of the whole crowd become one. */
const CROWD_SHARE_MIN = 0.02;

/** The steps from the root of the graph to a sample: its groups, and then its frames. */
export class Route {
  /**
   * @param {Tree} tree
   * @param {Item[]} items all that the graph has
   * @param {number} groups 0; 1 for programs; 2 for their threads too
   * @param {boolean} isInverted
   * @param {"weight" | "other"} widths
   */
  constructor(tree, items, groups, isInverted, widths) {
    this.tree = tree;
    this.groups = groups;
    this.isInverted = isInverted;
    this.widths = widths;
    const tally = isInverted ? new Tally(tree, items) : null;
    const large = tally
      ?.functions()
      .filter(({ total }) => total[widths] >= LARGE_SHARE * tally.whole[widths]);
    /** For each node, the depth of the nearest function that is large. */
    this.largeDepth =
      large &&
      new Marks(
        tree,
        large.map(({ key }) => key),
      ).innermost;
  }

  /**
   * What a sample has in common with others whose frames at STEP are too small to draw: the large
   * function that it is under, where callers come next; or else that frame's module. It starts
   * the label of their crowd.
   * @param {Item} item
   * @param {number} step
   */
  originAt(item, step) {
    const { tree, groups, largeDepth } = this;
    const caller = tree.ancestor(item.own, tree.depth[item.own] + groups - step);
    const depth = step > groups ? largeDepth?.[caller] : 0;
    const module = this.entityAt(item, step)?.module;
    return depth
      ? `${tree.frame[tree.ancestor(caller, depth)].entity.shortName} → `
      : module
        ? `${module}: `
        : "";
  }

  /**
   * @param {Item} item
   * @param {number} step from 1
   * @returns {Entity | null}
   */
  entityAt(item, step) {
    if (step <= this.groups) {
      return step === 1 ? item.thread.program : item.thread.name;
    }
    return this.frameAt(item, step)?.entity ?? null;
  }

  /**
   * @param {Item} item
   * @param {number} step past the groups
   */
  frameAt({ node, own }, step) {
    const { tree, groups, isInverted } = this;
    const depth = isInverted ? tree.depth[own] + groups + 1 - step : step - groups;
    return depth >= 1 && depth <= tree.depth[node] ? tree.frame[tree.ancestor(node, depth)] : null;
  }

  /**
   * Whether one of MARKS is at STEP, or further on.
   * @param {Item} item
   * @param {number} step
   * @param {Marks} marks
   */
  leadsTo({ node, own }, step, marks) {
    const depth = this.isInverted ? marks.outermost[own] : marks.innermost[node];
    const last = this.groups + (this.isInverted ? this.tree.depth[own] + 1 - depth : depth);
    return depth > 0 && last >= step;
  }
}

export class Branch {
  /**
   * @param {Route} route
   * @param {Item[]} items
   * @param {number} [step]
   * @param {Entity | null} [entity] null at the root, and for a crowd
   */
  constructor(route, items, step = 0, entity = null) {
    this.route = route;
    this.items = items;
    this.step = step;
    this.entity = entity;
    this.id = entity?.id ?? "";
    this.amount = addUp(items);
    this.size = this.amount[route.widths];
    /** What the samples of a crowd have in common, or "". A crowd has its parent's step. */
    this.origin = "";
    /** @type {Branch[] | null} */
    this.found = null;
    /** @type {Map<string, Branch[]> | null} */
    this.knownCrowds = null;
  }

  /**
   * The largest first.
   * @returns {Branch[]}
   */
  get children() {
    const { route, items, step } = this;
    if (!this.found) {
      const parts = groupBy(items, (item) => route.entityAt(item, step + 1));
      const children = [...parts].flatMap(([entity, part]) =>
        entity ? new Branch(route, parts.size === 1 ? items : part, step + 1, entity) : [],
      );
      this.found = descending(children, (child) => child.size);
    }
    return this.found;
  }

  /** Of its function's lines, the one with most of this branch; or none. */
  get hottestLine() {
    const { route, items, step, entity } = this;
    const lines = groupBy(entity?.files.size ? items : [], (item) => route.frameAt(item, step));
    const known = [...lines].filter(([frame]) => frame?.line);
    return descending(known, ([, part]) => addUp(part)[route.widths])[0]?.[0];
  }

  get isCrowd() {
    return this.id.includes("-");
  }

  /**
   * Branches that hold the children but for the largest N_APART: one, or one for each origin.
   * @param {number} nApart
   * @param {boolean} byOrigin
   * @returns {Branch[]}
   */
  crowds(nApart, byOrigin) {
    const { route, step } = this;
    return obtain((this.knownCrowds ??= new Map()), `${nApart} ${byOrigin}`, () => {
      const items = this.children.slice(nApart).flatMap((child) => child.items);
      const least = CROWD_SHARE_MIN * addUp(items)[route.widths];
      const origins = groupBy(items, (item) => (byOrigin ? route.originAt(item, step + 1) : ""));
      const kept = groupBy(origins, ([origin, part]) =>
        addUp(part)[route.widths] < least ? "" : origin,
      );
      const crowds = [...kept].map(([origin, parts]) => {
        const id = `${nApart}-${byOrigin ? hashOf(origin).toString(36) : ""}`;
        return Object.assign(
          new Branch(
            route,
            parts.flatMap(([, part]) => part),
            step,
          ),
          { id, origin },
        );
      });
      return descending(crowds, ({ origin, size }) => (origin ? size : 0));
    });
  }

  /**
   * The branches from here along IDS, as far as they have any width.
   * @param {string[]} ids
   */
  follow(ids) {
    /** @type {Branch[]} */
    const trail = [this];
    for (const id of ids) {
      const last = trail[trail.length - 1];
      const [nApart, origin] = id.split("-");
      const choices =
        origin === undefined ? last.children : last.crowds(Number(nApart), origin !== "");
      const next = choices.find((child) => child.id === id);
      if (!next?.size) {
        break;
      }
      trail.push(next);
    }
    return trail;
  }

  /**
   * How much of its size has one of MARKS here, or further on.
   * @param {Marks} marks
   */
  sizeTowards(marks) {
    const { route } = this;
    const step = this.step + Number(this.isCrowd);
    return addUp(this.items.filter((item) => route.leadsTo(item, step, marks)))[route.widths];
  }

  /**
   * The ids on the way to one of MARKS, by the largest step each time.
   * @param {Marks} marks
   */
  wayTo(marks) {
    const ids = [];
    /** @type {Branch} */
    let at = this;
    while (!(at.entity && marks.entities.has(at.entity))) {
      const sized = at.children.map((child) => ({ child, size: child.sizeTowards(marks) }));
      const [best] = descending(sized, ({ size }) => size);
      if (!best?.size) {
        break;
      }
      at = best.child;
      ids.push(at.id);
    }
    return ids;
  }
}
