// Joins the parts. A control only ever changes the address, and all else is drawn from that.

import { Address, BLANK_STATE } from "./address.js";
import { Profile } from "./data/profile.js";
import { Tally } from "./data/tally.js";
import { byId, find, setText } from "./dom.js";
import { Flame } from "./graph/flame.js";
import { Strip } from "./graph/strip.js";
import { showHeader } from "./header.js";
import { Menus } from "./menus.js";
import { revealing } from "./panels/functions.js";
import { Panels } from "./panels/panels.js";
import { descending } from "./tools.js";
import { Viewer } from "./view.js";
import { branchLabel, describeMatches } from "./words.js";

/** @import {State} from "./address.js" */

const GRAPH_VIEWS = ["flame", "inverted"];

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    this.address = new Address((state) => this.show(state));
    this.viewer = new Viewer(profile);
    this.view = this.viewer.view(this.address.read());
    this.searchBox = find("search", HTMLInputElement);
    const { change } = this.address;
    this.flame = new Flame(this.view, change);
    this.strip = new Strip(this.view, change);
    this.menus = new Menus(this.viewer, change);
    this.panels = new Panels(this.view, change, this.viewer.tabs);
    showHeader(profile);
    this.listen();
    this.address.load();
  }

  listen() {
    const { change } = this.address;
    const redraw = () => [this.flame, this.strip].forEach((drawer) => drawer.draw());
    for (const view of GRAPH_VIEWS) {
      byId(`show-${view}`).addEventListener(
        "click",
        () => this.view.state.view === view || change({ view, zoom: "" }),
      );
    }
    byId("reset").addEventListener("click", () => change(BLANK_STATE));
    byId("next-match").addEventListener("click", () => this.goToMatch(1));
    this.searchBox.addEventListener("input", () =>
      change({ search: this.searchBox.value }, "search"),
    );
    addEventListener("keydown", (event) => this.pressKey(event));
    new ResizeObserver(redraw).observe(byId("graph"));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  }

  /** @param {KeyboardEvent} event */
  pressKey(event) {
    const isTyping = event.target === this.searchBox;
    if (event.key === "Escape") {
      this.stepOut();
    } else if (event.key === "Enter" && isTyping) {
      this.goToMatch(event.shiftKey ? -1 : 1);
    } else if (event.key === "/" && !isTyping) {
      this.searchBox.select();
      this.searchBox.focus();
    } else {
      return;
    }
    event.preventDefault();
  }

  /** Leaves the zoom, or else the selection, or else the search. */
  stepOut() {
    const { trail, selected, stall, interval } = this.view;
    const unselected = { function: "", stall: "", interval: "" };
    this.address.change(
      trail.length > 1
        ? { zoom: "" }
        : (selected ?? stall ?? interval)
          ? unselected
          : { search: "" },
    );
  }

  /**
   * Zooms into the next matching function, in the order of their totals.
   * @param {1 | -1} direction
   */
  goToMatch(direction) {
    const { marks, root, profile, selected } = this.view;
    const rows = new Tally(profile.tree, root.items)
      .functions()
      .filter(({ key, total }) => marks?.entities.has(key) && total[root.route.widths] > 0);
    const matches = descending(rows, ({ total }) => total[root.route.widths]).map(({ key }) => key);
    const at = selected ? matches.indexOf(selected) : -1;
    const next = matches.at(at < 0 ? Math.min(direction, 0) : (at + direction) % matches.length);
    if (next) {
      this.address.change(revealing(this.view, next));
    }
  }

  /** @param {State} state */
  show(state) {
    const view = (this.view = this.viewer.view(state));
    for (const name of GRAPH_VIEWS) {
      byId(`show-${name}`).setAttribute("aria-pressed", String(name === view.state.view));
    }
    if (this.searchBox.value !== state.search) {
      this.searchBox.value = state.search;
    }
    this.searchBox.setAttribute("aria-invalid", String(Boolean(view.search?.fault)));
    setText(
      "matched",
      view.state.tab === "functions" || view.marks?.entities.size || view.search?.fault
        ? describeMatches(view)
        : "",
    );
    byId("next-match").hidden = !view.marks?.entities.size;
    for (const part of [this.menus, this.panels, this.strip, this.flame]) {
      part.show(view);
    }
  }
}

const page = new Page(new Profile(JSON.parse(byId("data").textContent ?? "")));
// A canvas has no elements, so these are how a test learns what is drawn.
Object.assign(globalThis, { flame: page.flame, branchLabel });
