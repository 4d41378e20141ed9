// The sentences that say what a figure is of.

import { addUp } from "./data/tally.js";
import { counted, formatComparison, formatLength, formatPart, formatWeight } from "./format.js";

/** @import {Branch} from "./data/branch.js" */
/** @import {Item} from "./data/filter.js" */
/** @import {Amount} from "./data/tally.js" */
/** @import {View} from "./view.js" */

/** @param {Branch} branch */
export function branchLabel(branch) {
  if (!branch.isCrowd) {
    return branch.entity?.shortName ?? "all";
  }
  const { children, origin } = branch;
  const first = children[0].entity;
  return origin + counted(children.length, `small ${first?.module ? "function" : first?.kind}`);
}

/**
 * @param {View} view
 * @param {Amount} amount
 * @param {Amount} [whole] for a share
 */
export function describeAmount({ profile, measure }, { weight, other }, whole) {
  if (profile.isComparison) {
    return formatComparison(measure, other, weight);
  }
  return whole ? formatPart(measure, weight, whole.weight) : formatWeight(measure, weight);
}

/**
 * "" unless some of it is off-CPU.
 * @param {View} view
 * @param {Amount} amount
 */
export function describeSplit({ profile, measure }, { weight, other }) {
  return other > 0 && !profile.isComparison && !measure.isOfStalls
    ? `${formatWeight(measure, weight - other)} on-CPU, ${formatWeight(measure, other)} off-CPU`
    : "";
}

/** @param {View} view */
export function describeRange({ range, profile: { clock } }) {
  if (!range) {
    return "";
  }
  const missing = clock.missing(range);
  return (
    ` from ${clock.instant(range.from)} to ${clock.instant(range.to)}` +
    (missing > 0 ? `, of which ${formatLength(missing)} has no data` : "")
  );
}

/**
 * Only samples have a queue and a state.
 * @param {View} view
 */
export function describeUnapplied({ state }) {
  return state.queue || state.cpu ? ", whatever the queue and the state" : "";
}

/**
 * What the functions' figures are of.
 * @param {View} view
 */
export function describeScope(view) {
  const { measure, root, trail, tally, profile } = view;
  const whole = profile.isComparison ? "" : ` of ${describeAmount(view, root.amount)}`;
  const where =
    trail.length > 1
      ? `${whole}, zoomed into ${branchLabel(trail[trail.length - 1])}`
      : view.range
        ? ""
        : " in all";
  const split = describeSplit(view, tally.whole);
  return (
    describeAmount(view, tally.whole) +
    where +
    describeRange(view) +
    (measure.name === "time" ? "" : `; measure: ${measure.name}`) +
    (split && `; ${split}`)
  );
}

/** @param {View} view */
export function describeMatches(view) {
  const { search, marks, root, trail, tally } = view;
  if (!search || !marks || search.fault) {
    return search?.fault ?? "";
  }
  const matched = (/** @type {Item[]} */ items) =>
    addUp(items.filter((item) => marks.innermost[item.node] > 0));
  const [shown, all] = [matched(trail[trail.length - 1].items), matched(root.items)];
  if (all.weight + all.other === 0) {
    return `No function, file or module matches${marks.entities.size > 0 ? " in this view" : ""}`;
  }
  return (
    `${describeAmount(view, shown, tally.whole)} matched` +
    (trail.length > 1 ? ` in the zoom; ${describeAmount(view, all)} in all` : "")
  );
}

/**
 * The lines of a tooltip.
 * @param {View} view
 * @param {Branch} branch
 */
export function describeBranch(view, branch) {
  const { entity, items, amount, route, step } = branch;
  const depth = step - route.groups;
  const isOwn = (/** @type {Item} */ item) =>
    route.isInverted ? depth === 1 : route.tree.depth[item.own] === depth;
  const self = addUp(entity ? items.filter(isOwn) : []);
  const count = (/** @type {"pid" | "tid"} */ key) =>
    new Set(items.map((item) => item.thread[key])).size;
  return [
    entity?.name ?? branchLabel(branch),
    entity?.kind === "made-up" ? "" : (entity?.module ?? ""),
    entity?.kind === "program" ? counted(count("pid"), "process", "processes") : "",
    entity?.kind === "thread" ? counted(count("tid"), "thread") : "",
    describeAmount(view, amount, view.root.amount),
    self.weight + self.other > 0 ? `self ${describeAmount(view, self, view.root.amount)}` : "",
    describeSplit(view, amount),
  ].filter(Boolean);
}
