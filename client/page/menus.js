// The menus. Each shows what the state has, even a value that it does not offer.

import { NO_QUEUE, threadLabel } from "./data/profile.js";
import { addUp } from "./data/tally.js";
import { find } from "./dom.js";
import { counted, formatWeight, printable } from "./format.js";
import { descending, groupBy, remembering } from "./tools.js";
import { GROUPINGS } from "./view.js";

/** @import {Change, State} from "./address.js" */
/** @import {Item} from "./data/filter.js" */
/** @import {Thread} from "./data/profile.js" */
/** @import {View, Viewer} from "./view.js" */
/** @typedef {string[]} Choice its value and its label */

/** The rest are reached by choosing their program first. */
const CHOICES_MAX = 500;

class Menu {
  /**
   * @param {keyof State} key which is also its element's id
   * @param {Change} change
   * @param {Partial<State>} cleared what a choice makes meaningless
   */
  constructor(key, change, cleared = {}) {
    this.key = key;
    this.select = find(key, HTMLSelectElement);
    this.select.addEventListener("change", () => change({ ...cleared, [key]: this.select.value }));
    this.fill = remembering(
      /** @type {(choices: Choice[], stray: string) => void} */ (
        (choices, stray) => {
          const options = choices
            .slice(0, CHOICES_MAX)
            .map(([value, label]) => new Option(label, value));
          if (choices.length > CHOICES_MAX) {
            const rest = new Option(`and ${counted(choices.length - CHOICES_MAX, "smaller one")}`);
            options.push(Object.assign(rest, { disabled: true }));
          }
          this.select.replaceChildren(
            ...options,
            ...(stray ? [new Option(printable(stray), stray)] : []),
          );
        }
      ),
    );
  }

  /**
   * @param {View} view
   * @param {Choice[]} choices
   * @param {boolean} isUseful
   */
  show({ state }, choices, isUseful = choices.length > 1) {
    const value = state[this.key];
    const isOffered = choices.slice(0, CHOICES_MAX).some(([own]) => own === value);
    this.fill(choices, isOffered ? "" : value);
    this.select.value = value;
    this.select.hidden = !isUseful && (!value || value === choices[0]?.[0]);
  }
}

/**
 * The choices that CHOICES_OF gives for each thread, the largest first.
 * @param {View} view
 * @param {(thread: Thread) => Choice[]} choicesOf
 */
function byWeight({ profile, anyThread, measure, root }, choicesOf) {
  const itemsOf = groupBy(anyThread, (/** @type {Item} */ item) => item.thread);
  const known = new Set(
    [profile.buckets, profile.events].flatMap((all) => all.map((each) => each.thread)),
  );
  const offers = [...known].flatMap((thread) => {
    const amount = addUp(itemsOf.get(thread) ?? []);
    return choicesOf(thread).map(([value, label]) => ({ value, label, ...amount }));
  });
  const sums = [...groupBy(offers, ({ value }) => value)].map(([value, alike]) => ({
    value,
    label: alike[alike.length - 1].label,
    size: addUp(alike)[root.route.widths],
  }));
  return descending(
    sums.filter(({ value }) => value),
    ({ size }) => size,
  ).map(({ value, label, size }) => [
    value,
    profile.measures.size > 0 ? `${label}: ${formatWeight(measure, size)}` : label,
  ]);
}

/**
 * Tids differ between two recordings, so a comparison chooses threads by name alone.
 * @param {View} view
 */
function threadChoices(view) {
  const { profile, state } = view;
  const isInside = (/** @type {Thread} */ { program }) =>
    !state.process || program.name === state.process;
  const namesakes = groupBy(profile.threads.filter(isInside), ({ name }) => name);
  return byWeight(view, (thread) => {
    const { name } = thread.name;
    const count = isInside(thread) ? (namesakes.get(thread.name)?.length ?? 0) : 0;
    if (profile.isComparison) {
      return count > 0 ? [[name, name]] : [];
    }
    const own = count > 0 ? [[String(thread.tid), threadLabel(thread)]] : [];
    return count > 1 && namesakes.size > 1 ? [[name, `${name} (all ${count})`], ...own] : own;
  });
}

export class Menus {
  /**
   * @param {Viewer} viewer
   * @param {Change} change
   */
  constructor({ profile, measures }, change) {
    const { filter, choices } = profile.data;
    /** @type {(title: string, values: string[]) => Choice[]} */
    const titled = (title, values) => values.map((value) => [value, `${title}: ${value}`]);
    // What the page was made from is all that it has.
    /** @type {(all: string, only?: string) => Choice} */
    const widest = (all, only) => ["", only === undefined ? all : `Only ${printable(only)}`];
    const queues = [...new Set(profile.buckets.map(({ queue }) => queue))].sort();
    const hasStates = profile.hasOffCpuSamples && !("off-cpu" in filter);
    /** @type {[Menu, Choice[], boolean?][]} */
    this.fixed = [
      [
        new Menu("widths", change),
        titled("Widths", profile.isComparison ? ["after", "before"] : ["after"]),
      ],
      [
        new Menu("group", change, { zoom: "" }),
        titled("Group", GROUPINGS),
        profile.threads.length > 1,
      ],
      [
        new Menu("frames", change, { zoom: "" }),
        titled("Frames", choices.length > 1 ? choices : [profile.data.shown]),
      ],
      [
        new Menu("measure", change),
        titled(
          "Measure",
          measures.map(({ name }) => name),
        ),
      ],
      [
        new Menu("queue", change),
        [widest("All queues", filter.queue), ...queues.map((name) => [name, name])],
        queues.some((name) => name !== NO_QUEUE),
      ],
      [
        new Menu("cpu", change),
        [
          ["", "On- and off-CPU"],
          ["on", "On-CPU"],
          ["off", "Off-CPU"],
        ],
        hasStates,
      ],
    ];
    this.process = new Menu("process", change, { thread: "" });
    this.thread = new Menu("thread", change);
    /** @type {View | null} */
    this.view = null;
    this.weighed = remembering(
      /** @type {(...inputs: unknown[]) => Choice[][]} */ (
        () => {
          const view = /** @type {View} */ (this.view);
          return [
            [
              widest("All programs", filter.process ?? filter.pid),
              ...byWeight(view, ({ program }) => [[program.name, program.name]]),
            ],
            [widest("All threads", filter.thread), ...threadChoices(view)],
          ];
        }
      ),
    );
  }

  /** @param {View} view */
  show(view) {
    this.view = view;
    for (const [menu, choices, isUseful] of this.fixed) {
      menu.show(view, choices, isUseful);
    }
    const [programs, threads] = this.weighed(view.anyThread, view.state.process, view.state.widths);
    this.process.show(view, programs, programs.length > 2);
    this.thread.show(view, threads, threads.length > 2);
  }
}
