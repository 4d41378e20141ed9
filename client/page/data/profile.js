// Reads the data that client/views/page/ wrote. Its tables are flat arrays of numbers, in which
// texts and threads are numbered from 1, and 0 is none. Times and durations are in nanoseconds.

import { printable, shortened } from "../format.js";
import { hashOf, obtain } from "../tools.js";
import { Clock } from "./clock.js";
import { Tree } from "./tree.js";

/**
 * @typedef {object} Entity what a box of the graph stands for: a function, a program or a thread
 * @property {string} id stands for it in the address
 * @property {string} name
 * @property {string} shortName
 * @property {string} module
 * @property {string} kind a language, "native", "machinery", "kernel" or "made-up"; or "program" or
 *   "thread"
 * @property {Set<string>} files
 *
 * @typedef {{file: string, found: string, isDoubtful: boolean, lines: number[]}} RawSource
 * @typedef {{found: string, isDoubtful: boolean, lines: Map<number, string>}} Source
 * @typedef {{entity: Entity, file: string, line: number}} Frame
 * @typedef {{pid: number, tid: number, name: Entity, program: Entity}} Thread
 * @typedef {{name: string, isTime: boolean, isDuration: boolean, samples: number, unit: number,
 *   isOfStalls?: boolean}} Measure
 * @typedef {number[]} Stack its node for each choice of frames
 * @typedef {object} Bucket
 * @property {Thread} thread
 * @property {string} queue
 * @property {Measure} measure
 * @property {boolean} isOff off-CPU
 * @property {boolean} isBefore from the first recording of a comparison
 * @property {Stack} stack
 * @property {number} machinery how many frames follow the one whose self it is, for `language`
 * @typedef {{bucket: Bucket, end: number, weight: number}} Entry
 * @typedef {object} Recording
 * @property {string} name
 * @property {string} [window] its range in words, if both sides of a comparison are of one file
 * @property {string} quality
 * @property {number} first
 * @property {number} last
 * @property {{time: number, wall: number}[]} anchors from each, the clock runs on from WALL
 * @property {{from: number, to: number}[]} gaps with no data; or with no length, jumps of the clock
 * @property {Measure[]} measures
 * @property {number[]} buckets
 * @property {number[]} entries
 * @typedef {{places: string[], idleReason: string, role: string}} Wait a group of stalls
 * @typedef {{index: number, thread: Thread, end: number, duration: number}} Interval
 * @typedef {Interval & {wait: Wait, runnable: number, isPartial: boolean, call: string,
 *   stack: Stack, party: string, partyThread?: Thread, cause: string, partyStack: Stack}} Stall
 * @typedef {Interval & {name: string, isTimed: boolean, hasFailed: boolean}} TracedEvent
 * @typedef {{filter: Record<string, string>, shown: string, choices: string[], scale: number,
 *   before?: Recording, recording: Recording, waits: number[], stalls: number[], events: number[],
 *   sources?: RawSource[], frames: number[], nodes: number[], threads: number[], texts: string[],
 *   notes: string[]}} Data
 */

export const NO_QUEUE = "[no queue]";
/** Stalls are measures too, so that a recording of them alone has a graph. */
const STALL_MEASURES = ["stalls", "idle waits"].map((name) => ({
  name,
  isTime: true,
  isDuration: true,
  samples: 0,
  unit: 1,
  isOfStalls: true,
}));

/**
 * @template Row
 * @param {number[]} numbers
 * @param {(next: () => number, index: number) => Row} readRow
 */
function readRows(numbers, readRow) {
  const rows = [];
  let at = 0;
  const next = () => numbers[at++];
  while (at < numbers.length) {
    rows.push(readRow(next, rows.length));
  }
  return rows;
}

export class Profile {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.clock = new Clock(data.recording);
    this.texts = data.texts.map(printable);
    /** @type {Map<string, Entity>} */
    this.entitiesByName = new Map();
    /** @type {Map<string, Entity>} */
    this.entities = new Map();
    this.tree = new Tree(
      data.nodes,
      readRows(data.frames, (next) => this.readFrame(next)),
    );
    /** @type {Thread[]} */
    this.threads = readRows(data.threads, (next) => ({
      pid: next(),
      tid: next(),
      name: this.entity(this.texts[next()], "", "thread"),
      program: this.entity(this.texts[next()], "", "program"),
    }));
    this.stalls = this.readStalls();
    this.events = this.readEvents();
    this.sources = new Map(data.sources?.map((raw) => [printable(raw.file), this.readSource(raw)]));
    /** @type {Map<string, Measure>} */
    this.measures = new Map();
    this.entries = [data.recording, data.before]
      .flatMap((recording) => (recording ? this.readEntries(recording) : []))
      .concat(this.stallEntries());
    this.buckets = [...new Set(this.entries.map((entry) => entry.bucket))];
  }

  get isComparison() {
    return Boolean(this.data.before);
  }

  get hasOffCpuSamples() {
    return this.buckets.some(({ isOff, measure }) => isOff && !measure.isOfStalls);
  }

  /**
   * Two builds may have different file names, so a comparison knows a function by its name alone.
   * @param {string} name
   * @param {string} module
   * @param {string} kind
   */
  entity(name, module, kind) {
    const key = `${name}\n${!module ? kind : this.isComparison ? "" : module}`;
    return obtain(this.entitiesByName, key, () => {
      let id = hashOf(key).toString(36);
      while (this.entities.has(id)) {
        id += "_";
      }
      const entity = { id, name, shortName: shortened(name), module, kind, files: new Set() };
      this.entities.set(id, entity);
      return entity;
    });
  }

  /** @param {() => number} next */
  readFrame(next) {
    const { texts } = this;
    const entity = this.entity(texts[next()], texts[next()], texts[next()]);
    const frame = { entity, file: texts[next()], line: next() };
    entity.files.add(frame.file);
    return frame;
  }

  /** @param {() => number} next */
  readStack(next) {
    return this.data.choices.map(next);
  }

  /** @param {Recording} recording */
  readEntries(recording) {
    const measures = recording.measures.map((measure) => {
      const name = printable(measure.name);
      return measure.samples > 0
        ? obtain(this.measures, name, () => ({ ...measure, name }))
        : measure;
    });
    const buckets = readRows(recording.buckets, (next) => {
      const [thread, queue, measure, isOff] = [next(), next(), next(), next()];
      /** @type {Bucket} */
      const bucket = {
        thread: this.threads[thread - 1],
        queue: queue ? this.texts[queue] : NO_QUEUE,
        measure: measures[measure],
        isOff: Boolean(isOff),
        isBefore: recording === this.data.before,
        stack: this.readStack(next),
        machinery: next(),
      };
      const scale = bucket.isBefore ? this.data.scale : 1;
      return { bucket, unit: scale * recording.measures[measure].unit };
    });
    let end = 0;
    return readRows(recording.entries, (next) => {
      const { bucket, unit } = buckets[next()];
      end += 1000 * next();
      return { bucket, end, weight: unit * next() };
    });
  }

  /** @returns {Stall[]} */
  readStalls() {
    const { texts, threads } = this;
    const waits = readRows(this.data.waits, (next) => ({
      places: this.data.choices.map(() => texts[next()] || "[no stack]"),
      idleReason: texts[next()],
      role: texts[next()],
    }));
    return readRows(this.data.stalls, (next, index) => ({
      index,
      wait: waits[next()],
      thread: threads[next() - 1],
      end: next(),
      duration: next(),
      runnable: next(),
      isPartial: Boolean(next()),
      call: texts[next()] || "runnable",
      stack: this.readStack(next),
      party: texts[next()],
      partyThread: threads[next() - 1],
      cause: texts[next()],
      partyStack: this.readStack(next),
    }));
  }

  /** @returns {Entry[]} */
  stallEntries() {
    return this.stalls.map(({ wait, thread, stack, end, duration }) => {
      const measure = STALL_MEASURES[wait.idleReason ? 1 : 0];
      this.measures.set(measure.name, measure);
      const bucket = {
        thread,
        queue: NO_QUEUE,
        measure,
        isOff: true,
        isBefore: false,
        stack,
        machinery: 0,
      };
      return { bucket, end, weight: duration };
    });
  }

  /** @returns {TracedEvent[]} */
  readEvents() {
    let end = 0;
    return readRows(this.data.events, (next, index) => {
      const [name, thread, step, duration, hasFailed] = [next(), next(), next(), next(), next()];
      end += step;
      return {
        index,
        name: this.texts[name],
        thread: this.threads[thread - 1],
        end,
        duration: Math.max(duration, 0),
        isTimed: duration >= 0,
        hasFailed: Boolean(hasFailed),
      };
    });
  }

  /**
   * @param {RawSource} raw
   * @returns {Source}
   */
  readSource({ found, isDoubtful, lines }) {
    const pairs = readRows(lines, (next) => /** @type {const} */ ([next(), this.texts[next()]]));
    return { found: printable(found), isDoubtful, lines: new Map(pairs) };
  }

  /** Time first, then other samples, and idle waits last. */
  sortedMeasures() {
    /** @param {Measure} measure */
    const rank = (measure) =>
      measure.name === "time" ? -2 : STALL_MEASURES.findIndex((each) => each === measure);
    return [...this.measures.values()].sort((left, right) => rank(left) - rank(right));
  }
}

/** @param {Thread} thread */
export function threadLabel({ name, tid }) {
  return `${name.name} (${tid})`;
}
