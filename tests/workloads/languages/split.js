// Usage: split.js SECONDS. Spends three parts in heavy() and one in light(), under three callers.
let sink = 0; // eslint-disable-line no-unused-vars

function heavy(count) {
    let x = 1;
    while (count-- > 0) x = (Math.imul(x, 31) + (x >>> 7)) | 0;
    return x;
}

function light(count) {
    let x = 2;
    while (count-- > 0) x = (Math.imul(x, 31) + (x >>> 7)) | 0;
    return x;
}

function inner(count) {
    sink ^= heavy(3 * count);
    sink ^= light(count);
}

function middle(count) {
    inner(count);
}

function outer(seconds) {
    for (const end = Date.now() + 1000 * seconds; Date.now() < end;)
        middle((20000 + Math.random() * 40000) | 0);
}

console.log("ready");
outer(Number(process.argv[2]));
