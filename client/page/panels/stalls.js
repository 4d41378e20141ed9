// Stalls, grouped as in `report --by stall`; and the story of the one that is selected.

import { underChoice } from "../data/filter.js";
import { threadLabel } from "../data/profile.js";
import { element } from "../dom.js";
import { counted, formatCount, formatDuration } from "../format.js";
import { descending, groupBy, sumOf } from "../tools.js";
import { describeRange, describeUnapplied } from "../words.js";
import { numberColumn } from "./columns.js";
import { meanwhileSection, remark, section, stackSection } from "./details.js";

/** @import {Change} from "../address.js" */
/** @import {Stall, Wait} from "../data/profile.js" */
/** @import {View} from "../view.js" */
/** @import {Panel} from "./panels.js" */
/** @typedef {{wait: Wait, stalls: Stall[], total: number}} StallGroup the longest stall first */

/** @param {View} view */
function foundStalls({ stalls, marks, search, profile, state }) {
  return stalls.filter(
    ({ stack, call }) =>
      !marks ||
      marks.innermost[underChoice(profile, stack, state.frames)] > 0 ||
      search?.test(call),
  );
}

/**
 * @param {View} view
 * @param {Wait} wait
 */
function placeOfWait({ profile, state }, wait) {
  return underChoice(profile, wait.places, state.frames);
}

/** @param {Stall} stall */
function isReal({ wait }) {
  return !wait.idleReason;
}

/** @param {StallGroup} group */
function describeWaiters({ wait, stalls }) {
  const others = new Set(stalls.map(({ thread }) => thread.tid)).size - 1;
  return (
    threadLabel(stalls[0].thread) +
    (others > 0 ? ` and ${others} more` : "") +
    `: ${stalls[0].call}` +
    (wait.idleReason && `; idle, ${wait.idleReason}`)
  );
}

/**
 * The commonest, but a timer only if nothing else ended any.
 * @param {StallGroup} group
 */
function describeParty({ wait, stalls }) {
  const parties = groupBy(
    stalls.filter(({ party }) => party),
    ({ party, partyThread }) => partyThread?.tid ?? party,
  );
  const [first] = descending(
    parties,
    ([, ended]) => ended.length / (/^interrupt .*timer/.test(ended[0].party) ? Infinity : 1),
  );
  const part = first?.[1].length < stalls.length ? ` (${first[1].length} of ${stalls.length})` : "";
  return first && !wait.idleReason ? `; ${wait.role} ${first[1][0].party}${part}` : "";
}

/**
 * @param {View} view
 * @param {Change} change
 * @param {Stall} stall
 */
function tellStall(view, change, stall) {
  const { wait, thread, end, duration, runnable, call, party, partyThread, cause } = stall;
  const isForCpu = call === "runnable";
  // A waker's part is over when it wakes, and a hog's then begins.
  const range = isForCpu
    ? { from: end - runnable, to: end }
    : { from: end - duration, to: end - runnable };
  const times =
    (stall.isPartial ? "At least " : "") +
    `${formatDuration(duration)}, from ${view.profile.clock.instant(end - duration)}: ${call}` +
    (runnable > 0 && !isForCpu ? `, with ${formatDuration(runnable)} runnable` : "");
  return [
    element("h2", "", placeOfWait(view, wait)),
    element(
      "p",
      "",
      `${thread.program.name}/${thread.name.name} [${thread.pid}/${thread.tid}]. ${times}.`,
    ),
    ...(party
      ? [
          element(
            "p",
            "",
            `It was ${wait.role} ${party}${cause && `, which was itself waiting in ${cause}`}.`,
          ),
        ]
      : []),
    ...(partyThread ? meanwhileSection(view, change, partyThread, range) : []),
    ...stackSection(view, "Where it waited", stall.stack),
    ...stackSection(view, "Where it was woken from", stall.partyStack),
  ];
}

/** @type {Panel<StallGroup>} */
export const STALLS_PANEL = {
  title: ({ stalls }) => `Stalls (${formatCount(stalls.filter(isReal).length)})`,
  inputs: ({ stalls, marks, state }) => [stalls, marks, state.frames],
  isSelected: ({ stall }, { wait }) => wait === stall?.wait,

  scope(view) {
    const stalls = foundStalls(view);
    const real = stalls.filter(isReal);
    const total = formatDuration(sumOf(real, (stall) => stall.duration));
    return (
      `${counted(real.length, "stall")} that took ${total}, and ` +
      counted(stalls.length - real.length, "idle wait") +
      describeRange(view) +
      describeUnapplied(view) +
      (view.marks ? ", of those that match" : "")
    );
  },

  listing(view, change) {
    const groups = [...groupBy(foundStalls(view), (stall) => stall.wait)].map(([wait, stalls]) => ({
      wait,
      stalls: descending(stalls, (stall) => stall.duration),
      total: sumOf(stalls, (stall) => stall.duration),
    }));
    return {
      rows: descending(
        descending(groups, (group) => group.total),
        (group) => Number(!group.wait.idleReason),
      ),
      columns: [
        numberColumn("Total", (group) => group.total),
        numberColumn("Count", (group) => group.stalls.length, formatCount),
        numberColumn("Worst", (group) => group.stalls[0].duration),
        {
          title: "Wait",
          text: (group) =>
            `${placeOfWait(view, group.wait)}\n` + describeWaiters(group) + describeParty(group),
          style: "wraps",
        },
      ],
      isFaint: ({ wait }) => Boolean(wait.idleReason),
      choose: ({ stalls }) => change({ stall: String(stalls[0].index) }),
    };
  },

  details(view, change) {
    const { stall } = view;
    if (!stall) {
      return [remark("Select a wait for its stack, and for what its waker was doing.")];
    }
    const alike = descending(
      view.stalls.filter(({ wait }) => wait === stall.wait),
      (each) => each.duration,
    );
    const [head, ...story] = tellStall(view, change, stall);
    const rank = alike.indexOf(stall) + 1;
    return [
      head,
      ...(alike.length > 1 && rank > 0
        ? [remark(`Number ${rank} by length, of ${alike.length} at this place:`)]
        : []),
      ...story,
      ...section(
        "Each stall at this place",
        {
          rows: alike.length > 1 ? alike : [],
          columns: [
            numberColumn("Duration", (each) => each.duration),
            numberColumn("From", (each) => each.end - each.duration, view.profile.clock.instant),
            { title: "Thread", text: (each) => threadLabel(each.thread) },
            { title: "Ended by", text: (each) => each.party, style: "wraps" },
          ],
          choose: (each) => change({ stall: String(each.index) }),
        },
        (each) => each === stall,
      ),
    ];
  },
};
