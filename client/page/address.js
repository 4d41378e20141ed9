// The one state that the controls and every figure are drawn from. It lives in the address, so it
// survives a reload and a copied link, and Back undoes a step.

/** Each is as the address has it, and "" is the default. docs/views.md lists the values. */
export const BLANK_STATE = {
  view: "",
  group: "",
  frames: "",
  widths: "",
  zoom: "",
  search: "",
  measure: "",
  process: "",
  thread: "",
  queue: "",
  cpu: "",
  from: "",
  to: "",
  tab: "",
  sort: "",
  function: "",
  stall: "",
  interval: "",
};

/** @typedef {typeof BLANK_STATE} State */
/**
 * Changes in a row that have the same GESTURE, such as typing, are one step of the history.
 * @typedef {(changes: Partial<State>, gesture?: string) => void} Change
 */

export class Address {
  /** @param {(state: State) => void} show */
  constructor(show) {
    this.show = show;
    this.state = BLANK_STATE;
    this.gesture = "";
    for (const type of ["popstate", "pageshow"]) {
      addEventListener(type, () => this.load());
    }
  }

  /** @returns {State} */
  read() {
    const given = new URLSearchParams(location.hash.slice(1));
    const entries = Object.keys(BLANK_STATE).map((key) => [key, given.get(key) ?? ""]);
    return Object.fromEntries(entries);
  }

  load() {
    this.state = this.read();
    this.gesture = "";
    this.show(this.state);
  }

  /** @type {Change} */
  change = (changes, gesture = "") => {
    const state = { ...this.state, ...changes };
    if (JSON.stringify(state) === JSON.stringify(this.state)) {
      return;
    }
    const url = new URL(location.href);
    url.hash = String(new URLSearchParams(Object.entries(state).filter(([, value]) => value)));
    history[gesture && gesture === this.gesture ? "replaceState" : "pushState"](null, "", url);
    this.state = state;
    this.gesture = gesture;
    this.show(state);
  };
}

/**
 * The keys of the state that select the time from FROM to TO, which are in nanoseconds.
 * @param {number} from
 * @param {number} to
 */
export function rangeState(from, to) {
  return { from: String(Math.floor(from / 1e3) / 1e6), to: String(Math.ceil(to / 1e3) / 1e6) };
}
