// The parts that the pane beside the table is made of.

import { rangeState } from "../address.js";
import { underChoice, touches, weigh } from "../data/filter.js";
import { threadLabel } from "../data/profile.js";
import { addUp } from "../data/tally.js";
import { button, element } from "../dom.js";
import { descending, groupBy, sumOf } from "../tools.js";
import { numberColumn, shareColumn } from "./columns.js";
import { Table } from "./table.js";

/** @import {Change} from "../address.js" */
/** @import {Range} from "../data/filter.js" */
/** @import {Frame, Stack, Thread} from "../data/profile.js" */
/** @import {View} from "../view.js" */
/** @import {Listing} from "./table.js" */

const ROWS_AT_FIRST = 6;
const STACK_ROWS_AT_FIRST = 40;
const PATH_FRAMES = 5;
/** Less of an interval than this may just lie between two samples. */
const UNEXPLAINED_SHARE = 0.1;

/** @param {string} text */
export function remark(text) {
  return element("p", "faint", text);
}

/**
 * Nothing if it has no rows.
 * @template Row
 * @param {string} title
 * @param {Listing<Row>} listing
 * @param {(row: Row) => boolean} [isSelected]
 * @returns {HTMLElement[]}
 */
export function section(title, listing, isSelected = () => false) {
  const table = new Table({ atFirst: ROWS_AT_FIRST, ...listing });
  table.mark(isSelected);
  return listing.rows.length > 0
    ? [element("section", "", element("h3", "", title), table.element)]
    : [];
}

/** @param {Frame} frame */
export function placeOf({ file, line }) {
  return line > 0 ? `${file}:${line}` : file;
}

/**
 * @param {View} view
 * @param {string} title
 * @param {Stack} stack
 */
export function stackSection({ profile, state }, title, stack) {
  return section(title, {
    atFirst: STACK_ROWS_AT_FIRST,
    rows: profile.tree.stack(underChoice(profile, stack, state.frames)),
    columns: [
      { title: "Function", text: ({ entity }) => entity.shortName, style: "wraps" },
      {
        title: "Line",
        text: (frame) => placeOf(frame) || frame.entity.module,
        style: "wraps faint",
      },
    ],
  });
}

/**
 * Where THREAD's time went: by the timer's samples, and by its stalls unless those cover waiting.
 * @param {View} view
 * @param {Thread} thread
 * @param {Range} range
 */
function activityOf({ profile, state }, thread, range) {
  const items = weigh(
    profile,
    (bucket) => bucket.measure.name === "time" && bucket.thread.tid === thread.tid,
    range,
    state.frames,
  );
  const stalls =
    addUp(items).other > 0
      ? []
      : profile.stalls.filter((stall) => stall.thread.tid === thread.tid && touches(range, stall));
  const parts = [
    ...items.map(({ own, weight }) => ({
      path: profile.tree
        .stack(own, PATH_FRAMES)
        .map(({ entity }) => entity.shortName)
        .join(" < "),
      weight,
    })),
    ...stalls.map(({ wait, end, duration }) => ({
      path: `waiting in ${underChoice(profile, wait.places, state.frames)}`,
      weight: Math.min(end, range.to) - Math.max(end - duration, range.from),
    })),
  ];
  const rest = range.to - range.from - sumOf(parts, ({ weight }) => weight);
  const rows = [...groupBy(parts, ({ path }) => path)].map(([path, alike]) => ({
    path,
    weight: sumOf(alike, ({ weight }) => weight),
  }));
  if (rest > UNEXPLAINED_SHARE * (range.to - range.from)) {
    const isFiltered = Object.keys(profile.data.filter).some((option) => option !== "no-inline");
    rows.push({
      path: isFiltered ? "[no samples that pass the page's filter]" : "[no samples]",
      weight: rest,
    });
  }
  return {
    rows: descending(
      rows.filter(({ weight }) => weight > 0),
      ({ weight }) => weight,
    ),
    hasSamples: items.length > 0,
  };
}

/**
 * @param {View} view
 * @param {Change} change
 * @param {Thread} thread
 * @param {Range} range
 */
export function meanwhileSection(view, change, thread, range) {
  const { rows, hasSamples } = activityOf(view, thread, range);
  const shown = section(`What ${threadLabel(thread)} was doing`, {
    rows,
    columns: [
      shareColumn(
        "Share",
        (row) => row.weight,
        Math.max(
          range.to - range.from,
          sumOf(rows, ({ weight }) => weight),
        ),
      ),
      numberColumn("Time", (row) => row.weight),
      { title: "In", text: (row) => row.path, style: "wraps" },
    ],
  });
  const filter = { measure: "time", process: "", thread: String(thread.tid), queue: "", cpu: "" };
  const graph = () =>
    change({
      ...rangeState(range.from, range.to),
      ...filter,
      zoom: "",
      tab: "functions",
      sort: "",
    });
  return hasSamples ? [...shown, button("Graph its samples", graph)] : shown;
}
