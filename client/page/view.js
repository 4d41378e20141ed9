// Everything that the page shows, worked out from the profile and the state alone. Each part is
// the same object for as long as what it depends on stays, so a drawer can tell what has changed.

import { Branch, Route } from "./data/branch.js";
import { bucketTest, readRange, threadTest, touches, weigh } from "./data/filter.js";
import { Marks, isFound, readSearch } from "./data/search.js";
import { Tally } from "./data/tally.js";
import { remembering } from "./tools.js";

/** @import {State} from "./address.js" */
/** @import {Item, Range} from "./data/filter.js" */
/** @import {Interval, Measure, Profile, Thread} from "./data/profile.js" */
/** @import {Search} from "./data/search.js" */
/** @typedef {ReturnType<Viewer["view"]>} View */

export const GROUPINGS = ["none", "programs", "threads"];
/** @type {Measure} */
const NO_MEASURE = { name: "time", isTime: true, isDuration: true, samples: 0, unit: 1 };

/**
 * What the address has, if that is one of CHOICES, and else the first of them.
 * @param {string} given
 * @param {string[]} choices
 */
function oneOf(given, choices) {
  return choices.includes(given) ? given : choices[0];
}

/**
 * @template {Interval} Kind
 * @param {Kind[]} all
 */
function intervalChooser(all) {
  return remembering(
    /** @type {(hasThread: (thread: Thread) => boolean, range: Range | null) => Kind[]} */
    ((hasThread, range) => all.filter((each) => hasThread(each.thread) && touches(range, each))),
  );
}

export class Viewer {
  /** @param {Profile} profile */
  constructor(profile) {
    const { tree } = profile;
    this.profile = profile;
    this.measures = profile.sortedMeasures();
    this.hasPrograms = new Set(profile.buckets.map((bucket) => bucket.thread.program)).size > 1;
    this.tabs = Object.entries({
      functions: true,
      stalls: profile.stalls.length > 0,
      events: profile.events.length > 0,
      notes: profile.data.notes.length > 0,
    }).flatMap(([name, isThere]) => (isThere ? name : []));
    this.range = remembering(readRange);
    this.hasThread = remembering(threadTest);
    this.hasBucket = remembering(bucketTest);
    this.weigh = remembering(weigh);
    this.items = remembering(
      /** @type {(items: Item[], hasThread: (thread: Thread) => boolean) => Item[]} */
      ((items, hasThread) => items.filter((item) => hasThread(item.thread))),
    );
    this.root = remembering(
      /** @type {(items: Item[], group: string, isInverted: boolean, showsBefore: boolean) =>
        Branch} */
      (
        (items, group, isInverted, showsBefore) =>
          new Branch(
            new Route(
              tree,
              items,
              GROUPINGS.indexOf(group),
              isInverted,
              showsBefore ? "other" : "weight",
            ),
            items,
          )
      ),
    );
    this.trail = remembering(
      /** @type {(root: Branch, zoom: string) => Branch[]} */
      ((root, zoom) => root.follow(zoom.split("."))),
    );
    this.tally = remembering(
      /** @type {(items: Item[]) => Tally} */ ((items) => new Tally(tree, items)),
    );
    this.functions = remembering(
      /** @type {(tally: Tally) => ReturnType<Tally["functions"]>} */ (
        (tally) => tally.functions()
      ),
    );
    this.search = remembering(readSearch);
    this.marks = remembering(
      /** @type {(search: Search | null) => Marks | null} */ (
        (search) =>
          search &&
          new Marks(
            tree,
            [...profile.entities.values()].filter((entity) => isFound(search, entity)),
          )
      ),
    );
    this.stalls = intervalChooser(profile.stalls);
    this.events = intervalChooser(profile.events);
  }

  /**
   * The state with its defaults filled in, and with what this page has no control for left out.
   * @param {State} given
   * @returns {State}
   */
  settle(given) {
    const { profile, measures, tabs } = this;
    const { shown, choices } = profile.data;
    const hasSamples = measures.some((measure) => !measure.isOfStalls);
    return {
      ...given,
      view: oneOf(given.view, ["flame", "inverted"]),
      group: oneOf(given.group, [this.hasPrograms ? "programs" : "none", ...GROUPINGS]),
      frames: oneOf(given.frames, choices.length > 1 ? [shown, ...choices] : [shown]),
      widths: oneOf(given.widths, profile.isComparison ? ["after", "before"] : ["after"]),
      measure: oneOf(
        given.measure,
        measures.map((measure) => measure.name),
      ),
      cpu: oneOf(given.cpu, ["", "on", "off"]),
      tab: oneOf(given.tab, hasSamples ? tabs : [...tabs.slice(1), ...tabs]),
      ...(profile.isComparison && { from: "", to: "" }),
    };
  }

  /** @param {State} given */
  view(given) {
    const { profile } = this;
    const state = this.settle(given);
    const measure = profile.measures.get(state.measure) ?? NO_MEASURE;
    const range = this.range(state.from, state.to);
    const hasThread = this.hasThread(state.process, state.thread);
    const hasBucket = this.hasBucket(measure, state.queue, state.cpu);
    const anyThread = this.weigh(profile, hasBucket, range, state.frames);
    const root = this.root(
      this.items(anyThread, hasThread),
      state.group,
      state.view === "inverted",
      state.widths === "before",
    );
    const trail = this.trail(root, state.zoom);
    const tally = this.tally(trail[trail.length - 1].items);
    const search = this.search(state.search);
    const selected = profile.entities.get(state.function);
    return {
      profile,
      state,
      measure,
      range,
      hasThread,
      hasBucket,
      /** The samples that would count, were no process or thread chosen. */
      anyThread,
      root,
      /** From the root to what is zoomed into. The tally and the functions are of that. */
      trail,
      tally,
      functions: this.functions(tally),
      search,
      marks: this.marks(search),
      stalls: this.stalls(hasThread, range),
      events: this.events(hasThread, range),
      selected: selected?.files.size ? selected : undefined,
      stall: state.tab === "stalls" ? profile.stalls[parseInt(state.stall, 10)] : undefined,
      interval: state.tab === "events" ? profile.events[parseInt(state.interval, 10)] : undefined,
    };
  }
}
