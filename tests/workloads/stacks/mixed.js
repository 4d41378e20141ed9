// Usage: node mixed.js SECONDS. Goes from JavaScript through V8's own code and back again.
function leaf(count) {
    let total = 0;
    for (let i = 0; i < count; i++)
        total = (total + i * i) % 1000003;
    return total;
}

function reviver(key, value) {
    return leaf(2000) + value;
}

function outer() {
    const list = Array.from({length: 500}, (_, i) => (i * 7919) % 503).sort((a, b) => a - b);
    return JSON.parse(JSON.stringify(list), reviver).replace(/\d+/g, digits => digits.length);
}

while (process.cpuUsage().user < Number(process.argv[2]) * 1e6)
    outer();
