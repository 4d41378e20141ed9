// The data that client/views/page_data.c wrote, and the weights that a filter leaves.

const ROOT = 0;
const SYMBOL_KINDS = ["user", "kernel", "made-up"];
const STALL_MEASURE = { name: "stalls", is_time: true };

function readRecording(raw) {
  const buckets = [];
  for (let at = 0; at < raw.buckets.length; at += 5) {
    const [node, thread, queue, measure, off] = raw.buckets.slice(at, at + 5);
    buckets.push({
      node,
      thread,
      queue: queue > 0 ? raw.queues[queue - 1] : null,
      measure: raw.measures[measure],
      off: off === 1,
    });
  }
  const entries = { buckets: [], times: [], weights: [] };
  for (let at = 0, time = 0; at < raw.entries.length; at += 3) {
    const bucket = buckets[raw.entries[at]];
    time += raw.entries[at + 1] * 1000;
    entries.buckets.push(bucket);
    entries.times.push(time);
    entries.weights.push(raw.entries[at + 2] * bucket.measure.unit);
  }
  return { ...raw, buckets, entries, measures: raw.measures.filter((each) => each.samples > 0) };
}

// Stalls are a measure of their own, so that a recording of them alone has a graph too.
function addStalls(recording, stalls) {
  for (const { node, thread, time, duration } of stalls) {
    const bucket = { node, thread, queue: null, measure: STALL_MEASURE, off: true };
    recording.buckets.push(bucket);
    recording.entries.buckets.push(bucket);
    recording.entries.times.push(time);
    recording.entries.weights.push(duration);
  }
  if (stalls.length > 0) {
    recording.measures.push(STALL_MEASURE);
  }
}

class Model {
  constructor(data) {
    this.symbols = data.symbols.map(([name, module, kind, file]) => ({
      name: printable(name),
      module: printable(module),
      kind: SYMBOL_KINDS[kind],
      file: file && printable(file),
    }));
    this.threads = data.threads.map((each) => ({ ...each, comm: printable(each.comm) }));
    this.stalls = data.stalls;
    this.notes = data.notes.map(printable);
    this.recording = readRecording(data.recording);
    this.before = data.before && readRecording(data.before);
    this.recordings = this.before ? [this.recording, this.before] : [this.recording];
    addStalls(this.recording, this.stalls);
    this.readNodes(data.nodes);
  }

  // A parent comes before its children, and ROOT as a child or sibling means none.
  readNodes(pairs) {
    this.size = Math.max(pairs.length / 2, 1);
    this.parent = new Uint32Array(this.size);
    this.symbol = new Uint32Array(this.size);
    this.firstChild = new Uint32Array(this.size);
    this.nextSibling = new Uint32Array(this.size);
    for (let node = 1; node < this.size; node++) {
      const parent = pairs[2 * node];
      this.parent[node] = parent;
      this.symbol[node] = pairs[2 * node + 1];
      this.nextSibling[node] = this.firstChild[parent];
      this.firstChild[parent] = node;
    }
    this.markOutermost();
  }

  // Only a symbol's outermost node on each path adds to its total, so recursion counts once.
  markOutermost() {
    this.outermost = new Uint8Array(this.size);
    const onPath = new Uint32Array(this.symbols.length);
    let next = this.firstChild[ROOT];
    while (next !== ROOT) {
      let node = next;
      this.outermost[node] = onPath[this.symbol[node]]++ === 0;
      next = this.firstChild[node];
      for (; next === ROOT && node !== ROOT; node = this.parent[node]) {
        onPath[this.symbol[node]]--;
        next = this.nextSibling[node];
      }
    }
  }

  threadLabel(index) {
    return `${this.threads[index].comm} (${this.threads[index].tid})`;
  }

  // Innermost first.
  stackOf(leaf) {
    const stack = [];
    for (let node = leaf; node !== ROOT; node = this.parent[node]) {
      stack.push(this.symbols[this.symbol[node]]);
    }
    return stack;
  }

  // Calls VISIT(bucket, end, weight, length) for each entry that FILTER accepts, at any time.
  // A wait has a length, and anything else is an instant.
  forEachEntry(recording, filter, visit) {
    const { buckets, times, weights } = recording.entries;
    for (let entry = 0; entry < buckets.length; entry++) {
      const bucket = buckets[entry];
      if (filter.accepts(bucket)) {
        const length = bucket.off && bucket.measure.is_time ? weights[entry] : 0;
        visit(bucket, times[entry], weights[entry], length);
      }
    }
  }

  // Each node's own weight, all of it and the off-CPU part.
  weigh(recording, filter) {
    const all = new Float64Array(this.size);
    const off = new Float64Array(this.size);
    const { from, to } = filter.range ?? { from: -Infinity, to: Infinity };
    this.forEachEntry(recording, filter, (bucket, end, weight, length) => {
      const inside = length > 0
        ? Math.max(0, Math.min(end, to) - Math.max(end - length, from))
        : weight * (end >= from && end < to);
      all[bucket.node] += inside;
      off[bucket.node] += bucket.off ? inside : 0;
    });
    return { all, off };
  }

  // A column of weights, as self and total for each node and for each symbol.
  summarise(self) {
    const total = self.slice();
    const symbolSelf = new Float64Array(this.symbols.length);
    const symbolTotal = new Float64Array(this.symbols.length);
    for (let node = this.size - 1; node > ROOT; node--) {
      total[this.parent[node]] += total[node];
      symbolSelf[this.symbol[node]] += self[node];
      symbolTotal[this.symbol[node]] += this.outermost[node] ? total[node] : 0;
    }
    return { self, total, symbolSelf, symbolTotal, sum: total[ROOT] };
  }

  // `main` gives the widths. `other` is its off-CPU part or, in a comparison, the other recording.
  select(filter, showsBefore) {
    const weights = this.weigh(this.recording, filter);
    const columns = [weights.all, this.before ? this.weigh(this.before, filter).all : weights.off];
    if (showsBefore) {
      columns.reverse();
    }
    return { main: this.summarise(columns[0]), other: this.summarise(columns[1]) };
  }

  // The weight of the stacks that hold at least one symbol marked in MATCHES.
  matchedWeight(column, matches) {
    const covered = new Uint8Array(this.size);
    let weight = 0;
    for (let node = 1; node < this.size; node++) {
      covered[node] = covered[this.parent[node]] | matches[this.symbol[node]];
      weight += covered[node] ? column.self[node] : 0;
    }
    return weight;
  }
}

class Filter {
  constructor({ measure, threads, queue, state, range }) {
    this.measure = measure;
    this.threads = threads; // a Set of indexes, or undefined for all
    this.queue = queue; // a name, null for samples without one, or undefined for all
    this.state = state; // "on", "off" or undefined
    this.range = range; // {from, to}, or null
  }

  acceptsThread(thread) {
    return this.threads === undefined || this.threads.has(thread);
  }

  accepts(bucket) {
    return bucket.measure.name === this.measure.name &&
      this.acceptsThread(bucket.thread) &&
      (this.queue === undefined || this.queue === bucket.queue) &&
      this.state !== (bucket.off ? "on" : "off");
  }

  acceptsStall({ thread, time, duration }) {
    return this.acceptsThread(thread) &&
      (!this.range || (time >= this.range.from && time - duration < this.range.to));
  }
}
