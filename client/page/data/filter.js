// Which samples, stalls and events count. The rules are those of the options of `kperfctl report`.

/** @import {Bucket, Entry, Interval, Measure, Profile, Thread} from "./profile.js" */
/** @typedef {{from: number, to: number}} Range */
/**
 * A bucket that counts, under one choice of frames.
 * @typedef {object} Item
 * @property {Thread} thread
 * @property {number} node its innermost frame
 * @property {number} own the frame whose self it is
 * @property {number} weight in a comparison, that after
 * @property {number} other the off-CPU part of the weight; in a comparison, the weight before
 */

/**
 * @param {string} from these are in seconds, as the address has them
 * @param {string} to
 * @returns {Range | null}
 */
export function readRange(from, to) {
  const range = { from: Math.round(Number(from) * 1e9), to: Math.round(Number(to) * 1e9) };
  return range.from < range.to && Number.isFinite(range.to - range.from) ? range : null;
}

/**
 * @param {string} process a name, or "" for any
 * @param {string} wanted a name or a tid, or "" for any
 * @returns {(thread: Thread) => boolean}
 */
export function threadTest(process, wanted) {
  return ({ program, name, tid }) =>
    (!process || program.name === process) &&
    (!wanted || name.name === wanted || String(tid) === wanted);
}

/**
 * @param {Measure} measure
 * @param {string} queue
 * @param {string} cpu "on", "off" or ""
 * @returns {(bucket: Bucket) => boolean}
 */
export function bucketTest(measure, queue, cpu) {
  return (bucket) =>
    bucket.measure === measure &&
    (!queue || bucket.queue === queue) &&
    cpu !== (bucket.isOff ? "on" : "off");
}

/**
 * A wait has a length, and any other sample is an instant.
 * @param {Entry} entry
 */
export function lengthOf({ bucket, weight }) {
  return bucket.isOff && bucket.measure.isTime ? weight : 0;
}

/**
 * @param {Range | null} range
 * @param {Pick<Interval, "end" | "duration">} interval
 */
export function touches(range, { end, duration }) {
  return !range || (end >= range.from && end - duration < range.to);
}

/**
 * A waiting sample is cut to fit the range, and a stall is kept whole.
 * @param {Entry} entry
 * @param {Range | null} range
 */
function weightInside(entry, range) {
  const { bucket, end, weight } = entry;
  const duration = lengthOf(entry);
  if (!touches(range, { end, duration })) {
    return 0;
  }
  return range && duration > 0 && !bucket.measure.isOfStalls
    ? Math.min(end, range.to) - Math.max(end - duration, range.from)
    : weight;
}

/**
 * @param {Profile} profile
 * @param {(bucket: Bucket) => boolean} accepts
 * @param {Range | null} range
 * @param {string} frames
 * @returns {Item[]}
 */
export function weigh(profile, accepts, range, frames) {
  /** @type {Map<Bucket, number>} */
  const weights = new Map();
  for (const entry of profile.entries) {
    const weight = accepts(entry.bucket) ? weightInside(entry, range) : 0;
    if (weight > 0) {
      weights.set(entry.bucket, (weights.get(entry.bucket) ?? 0) + weight);
    }
  }
  const { tree } = profile;
  return Array.from(weights, ([{ thread, stack, machinery, isBefore, isOff }, weight]) => {
    const node = underChoice(profile, stack, frames);
    return {
      thread,
      node,
      own: frames === "language" ? tree.ancestor(node, tree.depth[node] - machinery) : node,
      weight: isBefore ? 0 : weight,
      other: (profile.isComparison ? isBefore : isOff) ? weight : 0,
    };
  });
}

/**
 * @template Value
 * @param {Profile} profile
 * @param {Value[]} values one for each choice of frames
 * @param {string} frames
 */
export function underChoice(profile, values, frames) {
  return values[Math.max(profile.data.choices.indexOf(frames), 0)];
}
