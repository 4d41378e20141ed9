// A recording's times as people read them: in seconds from its start, or once those are too many to
// read, on the clock of the browser's zone. Wall times are in milliseconds since 1970.

/** @import {Range} from "./filter.js" */
/** @import {Recording} from "./profile.js" */

const MS = 1e6;
const DAY_MS = 86400e3;
const CLOCK_SHOWN_FROM = 300e9;
/** In seconds. Shorter and longer steps are 1, 2 or 5 times a power of ten, of seconds or days. */
const CLOCK_STEPS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200,
];

/** @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @param {number} least in milliseconds, as the result is */
function clockStep(least) {
  if (least < 1000) {
    return roundStep(Math.max(least, 1));
  }
  const seconds = CLOCK_STEPS.find((step) => 1000 * step >= least);
  return seconds ? 1000 * seconds : DAY_MS * roundStep(Math.max(least / DAY_MS, 1));
}

/** @param {number} wall */
function localOf(wall) {
  return wall - 60e3 * new Date(wall).getTimezoneOffset();
}

/**
 * "2026-12-30 03:00:00.000"
 * @param {number} wall
 */
function localText(wall) {
  return new Date(localOf(wall)).toISOString().replace("T", " ").slice(0, -1);
}

export class Clock {
  /** @param {Recording} recording */
  constructor({ first, last, anchors, gaps }) {
    this.first = first;
    this.last = last;
    this.anchors = anchors;
    this.gaps = gaps;
    this.isShown = anchors.length > 0 && last >= CLOCK_SHOWN_FROM;
    const day = (/** @type {number} */ time) => Math.floor(localOf(this.wallAt(time)) / DAY_MS);
    this.hasDays = this.isShown && day(first) !== day(last);
  }

  /** @param {number} time */
  wallAt(time) {
    const anchor = this.anchors.findLast((each) => each.time <= time) ?? this.anchors[0];
    return anchor.wall + (time - anchor.time) / MS;
  }

  /** @param {number} time */
  instant = (time) =>
    this.isShown
      ? localText(this.wallAt(time)).slice(this.hasDays ? 5 : 11)
      : `${(time / 1e9).toFixed(3)} s`;

  /**
   * "2026-12-30 03:00:00 +01:00", as kperfctl writes and reads it.
   * @param {number} time
   */
  date(time) {
    const wall = this.wallAt(time);
    const offset = localOf(wall) - wall;
    const zone = new Date(Math.abs(offset)).toISOString().slice(11, 16);
    return `${localText(wall).slice(0, 19)} ${offset < 0 ? "-" : "+"}${zone}`;
  }

  /** When the recording's times start, or on the clock what they run from and to. */
  describe() {
    if (this.isShown) {
      return `${this.date(this.first)} to ${this.date(this.last)}`;
    }
    return this.anchors.length > 0 ? this.date(0) : "";
  }

  /**
   * How much of RANGE has no data.
   * @param {Range} range
   */
  missing({ from, to }) {
    return this.gaps.reduce(
      (sum, gap) => sum + Math.max(Math.min(gap.to, to) - Math.max(gap.from, from), 0),
      0,
    );
  }

  /**
   * Round times for an axis, at least LEAST apart.
   * @param {number} least
   * @returns {{time: number, label: string}[]}
   */
  ticks(least) {
    if (this.isShown) {
      return this.clockTicks(least);
    }
    const step = roundStep(least);
    const digits = Math.max(0, 9 - Math.floor(Math.log10(step)));
    const start = Math.ceil(this.first / step);
    return Array.from({ length: Math.floor(this.last / step) - start + 1 }, (_, count) => {
      const time = (start + count) * step;
      return { time, label: `${(time / 1e9).toFixed(digits)} s` };
    });
  }

  /** @param {number} least */
  clockTicks(least) {
    const step = clockStep(least / MS);
    const textEnd = step >= DAY_MS ? 10 : step >= 60e3 ? 16 : step >= 1000 ? 19 : 23;
    const ticks = [];
    let earliest = this.first;
    for (const [index, anchor] of this.anchors.entries()) {
      const end = Math.min(this.anchors[index + 1]?.time ?? Infinity, this.last);
      earliest = Math.max(earliest, anchor.time);
      while (earliest < end) {
        const wall = anchor.wall + (earliest - anchor.time) / MS;
        const ahead = Math.ceil(localOf(wall) / step) * step - localOf(wall);
        const time = earliest + ahead * MS;
        if (time >= end) {
          break;
        }
        const text = localText(Math.round(wall + ahead));
        ticks.push({ time, label: text.slice(this.hasDays ? 5 : 11, textEnd) });
        earliest = time + 0.9 * step * MS;
      }
    }
    return ticks;
  }
}
