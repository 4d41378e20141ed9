// Small helpers that know nothing of profiles.

/**
 * Returns COMPUTE, but that it runs only when an argument is not the one that it last had.
 * @template {unknown[]} Inputs
 * @template Result
 * @param {(...inputs: Inputs) => Result} compute
 * @returns {(...inputs: Inputs) => Result}
 */
export function remembering(compute) {
  /** @type {{inputs: Inputs, result: Result} | undefined} */
  let last;
  return (...inputs) => {
    if (!last?.inputs.every((input, index) => Object.is(input, inputs[index]))) {
      last = { inputs, result: compute(...inputs) };
    }
    return /** @type {{result: Result}} */ (last).result;
  };
}

/**
 * @template Key, Value
 * @param {Map<Key, Value>} map
 * @param {Key} key
 * @param {() => NoInfer<Value>} make
 */
export function obtain(map, key, make) {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

/**
 * @template Item, Key
 * @param {Iterable<Item>} items
 * @param {(item: Item) => Key} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    obtain(groups, keyOf(item), () => []).push(item);
  }
  return groups;
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} valueOf
 */
export function sumOf(items, valueOf) {
  return items.reduce((sum, item) => sum + valueOf(item), 0);
}

/**
 * A copy, with the largest first.
 * @template Item
 * @param {Iterable<Item>} items
 * @param {(item: Item) => number} valueOf
 */
export function descending(items, valueOf) {
  return [...items].sort((left, right) => valueOf(right) - valueOf(left) || 0);
}

/** @param {string} text */
export function hashOf(text) {
  let hash = 0;
  for (let at = 0; at < text.length; at++) {
    hash = Math.imul(hash ^ (hash >>> 15) ^ text.charCodeAt(at), 0x9e3779b1);
  }
  return hash >>> 0;
}
