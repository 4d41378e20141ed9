// The controls, and what each of them redraws.

// A select whose options stand for any values. It is hidden unless there is a choice to make.
class Choice {
  constructor(id, options, onChange, isUseful = options.length > 1) {
    this.select = byId(id);
    this.values = options.map(([, value]) => value);
    for (const [label] of options) {
      this.select.add(new Option(label));
    }
    this.select.hidden = !isUseful;
    this.select.addEventListener("change", onChange);
  }

  get value() {
    return this.values[this.select.selectedIndex];
  }

  reset() {
    this.select.selectedIndex = 0;
  }
}

// Tids differ between two recordings, so a comparison chooses threads by name alone.
function threadOptions(model) {
  const byName = new Map();
  model.threads.forEach(({ comm }, index) => {
    byName.set(comm, (byName.get(comm) ?? new Set()).add(index));
  });
  const options = [["All threads", undefined]];
  for (const name of [...byName.keys()].sort()) {
    const threads = byName.get(name);
    if (model.before || (threads.size > 1 && byName.size > 1)) {
      options.push([model.before ? name : `${name} (all ${threads.size})`, threads]);
    }
    for (const index of model.before ? [] : threads) {
      options.push([model.threadLabel(index), new Set([index])]);
    }
  }
  return options;
}

function measureOptions(model) {
  const all = model.recordings.flatMap((recording) => recording.measures);
  const measures = [...new Map(all.map((measure) => [measure.name, measure])).values()];
  measures.sort((left, right) => (right.name === "time") - (left.name === "time"));
  const options = measures.map((measure) => [`Measure: ${printable(measure.name)}`, measure]);
  return options.length > 0 ? options : [["", { name: "time", is_time: true }]];
}

// Null for an empty search. /TEXT/ is a regular expression, if it is a valid one.
function makeMatcher(search) {
  if (/^\/.+\/$/.test(search)) {
    try {
      const pattern = new RegExp(search.slice(1, -1));
      return (name) => pattern.test(name);
    } catch {
      // It is taken as plain text.
    }
  }
  const wanted = search.toLowerCase();
  return wanted ? (name) => name.toLowerCase().includes(wanted) : null;
}

class Page {
  constructor(model) {
    this.model = model;
    this.Tree = CalleeBranch;
    this.flame = new Flame(model, (branch) => this.describe(branch));
    this.strip = new Strip(model, () => this.refilter());
    this.functions = new Table("functions", "Self %", (symbol) => this.searchFor(symbol));
    this.stalls = new Table("stalls", "Duration", (...at) => toggleStallStacks(model, ...at));
    this.showFixedParts();
    this.makeChoices();
    this.listen();
    this.showTree(CalleeBranch);
    this.showTable(model.recording.measures[0] === STALL_MEASURE ? "stalls" : "functions");
  }

  someBucket(test) {
    return this.model.recordings.some((recording) => recording.buckets.some(test));
  }

  showFixedParts() {
    const { recording, before, stalls, notes } = this.model;
    document.title = printable(before ? `${before.name} → ${recording.name}` : recording.name);
    byId("title").textContent = document.title;
    byId("started").textContent = recording.started?.replace(/T(.{8}).*Z/, " $1 UTC") ?? "";
    byId("quality").textContent =
      before ? `before: ${before.quality}\nafter: ${recording.quality}` : recording.quality;
    byId("strip").hidden = Boolean(before);
    byId("show-stalls").hidden = stalls.length === 0;
    byId("show-notes").hidden = notes.length === 0;
    byId("show-notes").textContent = `Notes (${notes.length})`;
    byId("notes").append(...notes.map((note) => element("li", note)));
    for (const [label, colour] of this.legend()) {
      byId("legend").appendChild(element("span", label)).style = `--swatch: var(--${colour})`;
    }
  }

  legend() {
    if (this.model.before) {
      return [["slower", "slower"], ["faster", "faster"]];
    }
    return [
      ["user", "on-cpu"],
      ["kernel", "kernel"],
      ...(this.someBucket((bucket) => bucket.off) ? [["off-CPU", "off-cpu"]] : []),
      ...(this.model.stalls.length > 0 ? [["stall", "stall"]] : []),
    ];
  }

  makeChoices() {
    const { model } = this;
    const changed = () => this.refilter();
    const threads = threadOptions(model);
    const queues = [...new Set(model.recordings.flatMap((each) => each.queues))].sort();
    const named = queues.map((name) => [printable(name), name]);
    const states = [["On- and off-CPU", undefined], ["On-CPU", "on"], ["Off-CPU", "off"]];
    const sides = [["Widths: after", false], ["Widths: before", true]];
    const waits = this.someBucket((bucket) => bucket.off && bucket.measure !== STALL_MEASURE);
    this.choices = {
      side: new Choice("side", sides, changed, Boolean(model.before)),
      measure: new Choice("measure", measureOptions(model), changed),
      threads: new Choice("thread", threads, changed),
      queue: new Choice("queue", [["All queues", undefined], ...named, ["No queue", null]],
        changed, queues.length > 0),
      state: new Choice("state", states, changed, waits),
    };
  }

  listen() {
    byId("show-flame").addEventListener("click", () => this.showTree(CalleeBranch));
    byId("show-inverted").addEventListener("click", () => this.showTree(CallerBranch));
    for (const name of ["functions", "stalls", "notes"]) {
      byId(`show-${name}`).addEventListener("click", () => this.showTable(name));
    }
    byId("reset").addEventListener("click", () => this.reset());
    byId("search").addEventListener("input", () => this.search());
    addEventListener("keydown", (event) => this.pressKey(event));
    new ResizeObserver(() => this.redraw()).observe(byId("graph"));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  pressKey(event) {
    if (event.target === byId("search")) {
      return;
    }
    if (event.key === "/") {
      event.preventDefault();
      byId("search").select();
    } else if (event.key === "Escape") {
      this.flame.zoomTo(this.flame.root);
    }
  }

  showTree(Tree) {
    this.Tree = Tree;
    byId("show-flame").setAttribute("aria-pressed", Tree === CalleeBranch);
    byId("show-inverted").setAttribute("aria-pressed", Tree === CallerBranch);
    this.flame.zoom = [];
    byId("graph").scrollTop = 0;
    this.refilter();
  }

  showTable(shown) {
    for (const name of ["functions", "stalls", "notes"]) {
      byId(name).hidden = name !== shown;
      byId(`show-${name}`).setAttribute("aria-pressed", name === shown);
    }
  }

  reset() {
    Object.values(this.choices).forEach((choice) => choice.reset());
    byId("search").value = "";
    this.strip.range = null;
    this.showTree(this.Tree);
  }

  redraw() {
    this.flame.draw();
    if (!this.model.before) {
      this.strip.show(this.filter);
    }
  }

  refilter() {
    const { model, choices } = this;
    const values = Object.entries(choices).map(([name, choice]) => [name, choice.value]);
    this.filter = new Filter({ ...Object.fromEntries(values), range: this.strip.range });
    this.selection = model.select(this.filter, choices.side.value);
    this.flame.showsBefore = choices.side.value;
    this.flame.show(new this.Tree(model, this.selection));
    if (!model.before) {
      this.strip.show(this.filter);
    }
    const stalls = model.stalls.filter((stall) => this.filter.acceptsStall(stall));
    this.stalls.show(stallColumns(model), stalls);
    byId("show-stalls").textContent = `Stalls (${stalls.length})`;
    byId("selection").textContent = this.describeSelection();
    this.search();
  }

  searchFor(symbol) {
    const { name } = this.model.symbols[symbol];
    const exact = `/^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$/`;
    byId("search").value = byId("search").value === exact ? "" : exact;
    this.search();
  }

  search() {
    const { model, selection } = this;
    const matcher = makeMatcher(byId("search").value);
    const matches = matcher && Uint8Array.from(model.symbols, (symbol) => matcher(symbol.name));
    const weight = matches && model.matchedWeight(selection.main, matches);
    byId("matched").textContent = matches ? `${this.describeWeight(weight)} matched` : "";
    if (matches || this.flame.matches) {
      this.flame.matches = matches;
      this.flame.draw();
    }
    const shown = [...model.symbols.keys()].filter((symbol) => (!matches || matches[symbol]) &&
      selection.main.symbolTotal[symbol] + selection.other.symbolTotal[symbol] > 0);
    const figures = model.before
      ? comparisonColumns(...this.inOrder(selection.main, selection.other), this.filter.measure)
      : profileColumns(selection, this.filter.measure);
    this.functions.show([...figures, ...nameColumns(model)], shown);
  }

  // In a comparison: [before, after].
  inOrder(main, other) {
    return this.choices.side.value ? [main, other] : [other, main];
  }

  describeWeight(weight) {
    const share = formatShare(weight, this.selection.main.sum);
    return `${formatWeight(this.filter.measure, weight)} (${share})`;
  }

  describeChange(main, other) {
    const { measure } = this.filter;
    const [before, after] = this.inOrder(main, other);
    return `${formatWeight(measure, before)} → ${formatWeight(measure, after)} ` +
      `(${formatChange(measure, after - before)})`;
  }

  describeSplit(all, off) {
    const { measure } = this.filter;
    return `${formatWeight(measure, all - off)} on-CPU, ${formatWeight(measure, off)} off-CPU`;
  }

  describeSelection() {
    const { main, other } = this.selection;
    const { measure, range } = this.filter;
    if (this.model.before) {
      return this.describeChange(main.sum, other.sum);
    }
    return formatWeight(measure, main.sum) +
      (measure.is_time ? "" : ` ${printable(measure.name)}`) +
      (range ? ` from ${formatInstant(range.from)} to ${formatInstant(range.to)}` : " in all") +
      (other.sum > 0 ? `: ${this.describeSplit(main.sum, other.sum)}` : "");
  }

  describe({ symbol, weight, other, self }) {
    const { module, file, kind } = this.model.symbols[symbol] ?? { kind: "made-up" };
    const lines = kind === "made-up" ? [] : [file ? `${module}, ${file}` : module];
    lines.push(this.describeWeight(weight) + (self ? `, self ${this.describeWeight(self)}` : ""));
    if (this.model.before) {
      lines.push(this.describeChange(weight, other));
    } else if (other > 0) {
      lines.push(this.describeSplit(weight, other));
    }
    return lines;
  }
}

const page = new Page(new Model(JSON.parse(byId("data").textContent)));
