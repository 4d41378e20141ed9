// Events, as in `report --by event`; and the histogram and the slowest intervals of one of them.

import { threadLabel } from "../data/profile.js";
import { element } from "../dom.js";
import { counted, formatCount, formatDuration } from "../format.js";
import { descending, groupBy, sumOf } from "../tools.js";
import { describeRange, describeUnapplied } from "../words.js";
import { numberColumn } from "./columns.js";
import { meanwhileSection, remark, section } from "./details.js";

/** @import {TracedEvent} from "../data/profile.js" */
/** @import {View} from "../view.js" */
/** @import {Panel} from "./panels.js" */
/**
 * @typedef {{name: string, events: TracedEvent[], timed: TracedEvent[], total: number,
 *   failed: number}} Timing `timed` has those that have a duration, the longest first
 */

/** @param {View} view */
function foundEvents({ events, search }) {
  return [...groupBy(events, (event) => event.name)].filter(
    ([name]) => !search || search.test(name),
  );
}

/**
 * @param {string} name
 * @param {TracedEvent[]} events
 * @returns {Timing}
 */
function timingOf(name, events) {
  const timed = descending(
    events.filter((event) => event.isTimed),
    (event) => event.duration,
  );
  const failed = sumOf(events, (event) => Number(event.hasFailed));
  return { name, events, timed, total: sumOf(timed, (event) => event.duration), failed };
}

/**
 * The least duration that PERCENT of them do not exceed.
 * @param {Timing} timing
 * @param {number} percent
 */
function percentile({ timed }, percent) {
  return timed[timed.length - Math.ceil((timed.length * percent) / 100)]?.duration ?? NaN;
}

/**
 * The bounds go 0, 1, 2, 5, 10 and so on.
 * @param {number} bin
 */
function boundOf(bin) {
  return bin < 0 ? 0 : [1, 2, 5][bin % 3] * 10 ** Math.floor(bin / 3);
}

/** @param {Timing} timing */
function histogramSection({ timed }) {
  let bin = 0;
  const bins = [
    ...groupBy([...timed].reverse(), ({ duration }) => {
      while (duration >= boundOf(bin)) {
        bin++;
      }
      return bin;
    }),
  ];
  const most = Math.max(...bins.map(([, events]) => events.length));
  return section("Histogram", {
    rows: bins,
    atFirst: bins.length,
    columns: [
      numberColumn("From", ([own]) => boundOf(own - 1)),
      numberColumn("Below", ([own]) => boundOf(own)),
      {
        title: "Count",
        text: ([, events]) => formatCount(events.length),
        bar: ([, events]) => events.length / most,
        style: "wraps",
      },
    ],
  });
}

/** @type {Panel<Timing>} */
export const EVENTS_PANEL = {
  title: ({ events }) => `Events (${formatCount(events.length)})`,
  inputs: ({ events, search }) => [events, search],
  isSelected: ({ interval }, { name }) => name === interval?.name,
  scope: (view) =>
    counted(
      sumOf(foundEvents(view), ([, events]) => events.length),
      "event",
    ) +
    `${describeRange(view)}${view.search ? " that match" : ""}, with a start and its end as one` +
    describeUnapplied(view),

  listing(view, change) {
    const timings = foundEvents(view).map(([name, events]) => timingOf(name, events));
    return {
      rows: descending(
        descending(timings, (timing) => timing.events.length),
        (timing) => timing.total,
      ),
      order: "Total",
      columns: [
        numberColumn("Count", (timing) => timing.events.length, formatCount),
        numberColumn("Total", (timing) => (timing.timed.length > 0 ? timing.total : NaN)),
        ...Object.entries({ p50: 50, p90: 90, p99: 99, Max: 100 }).map(([title, percent]) =>
          numberColumn(title, (/** @type {Timing} */ timing) => percentile(timing, percent)),
        ),
        numberColumn("Failed", (timing) => timing.failed || NaN, formatCount),
        { title: "Event", text: (timing) => timing.name, style: "wraps" },
      ],
      choose: ({ timed, events }) => change({ interval: String((timed[0] ?? events[0]).index) }),
    };
  },

  details(view, change) {
    const { interval } = view;
    if (!interval) {
      return [remark("Select an event for its histogram, and for what its slowest intervals did.")];
    }
    const { name, thread, end, duration } = interval;
    const { instant } = view.profile.clock;
    const timing = timingOf(
      name,
      view.events.filter((event) => event.name === name),
    );
    const head = element("h2", "", name);
    if (!interval.isTimed) {
      return [
        head,
        remark(`It has no duration. One was at ${instant(end)}, in ${threadLabel(thread)}.`),
      ];
    }
    return [
      head,
      ...histogramSection(timing),
      element(
        "p",
        "",
        `The selected one took ${formatDuration(duration)}, from ${instant(end - duration)}.`,
      ),
      ...meanwhileSection(view, change, thread, { from: end - duration, to: end }),
      ...section(
        "The slowest first",
        {
          rows: timing.timed,
          columns: [
            numberColumn("Duration", (each) => each.duration),
            numberColumn("From", (each) => each.end - each.duration, instant),
            { title: "Thread", text: (each) => threadLabel(each.thread), style: "wraps" },
          ],
          choose: (each) => change({ interval: String(each.index) }),
        },
        (each) => each === interval,
      ),
    ];
  },
};
