// Usage: scenes.js SCENE. Each scene keeps JavaScript's frames in a way that is hard to follow.
const vm = require("vm");
const zlib = require("zlib");

let sink = 0;

// CPU time, so that a busy machine gives as many samples.
function worked() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
}

function spin(milliseconds) {
    for (const end = worked() + milliseconds; worked() < end;)
        for (let i = 0; i < 20000; i++) sink = (sink + i) | 0;
}

class Cart {
    total() {
        spin(100);
    }
}

const shop = {};
shop.checkOut = function () {
    new Cart().total();
};

function* produce() {
    yield spin(100);
}

async function request() {
    await null;
    spin(100);
}

function 合計() {
    [1].forEach(() => spin(100)); // the arrow
}

function squeeze() {
    const text = require("crypto").randomBytes(1 << 20).toString("hex");
    gc(); // Behind native code a closure is read late, and a young one may have moved by then.
    for (const end = worked() + 200; worked() < end;) zlib.deflateSync(text);
}

function makeAdder(number) {
    return function add(list) {
        for (let i = 0; i < 300; i++) list.push({ number, i });
    };
}

function makeJoiner(number) {
    return function join(list) {
        for (let i = 0; i < 300; i++) list.push([number, i]);
    };
}

function adding(list) {
    makeAdder(list.length)(list);
}

function joining(list) {
    makeJoiner(list.length)(list);
}

function even(made) {
    made(spin);
}

function odd(made) {
    made(spin);
}

function make(number) {
    const text = `${"\r\n".repeat(number - 1)}(function made${number}(spin) { spin(80); })`;
    return vm.runInThisContext(text, `made${number}.js`);
}

const scenes = {
    shapes() {
        shop.checkOut();
        produce().next();
        合計();
        squeeze();
        request();
        new (require("worker_threads").Worker)(
            "function inWorker() { for (const end = worked() + 200; worked() < end;); }\n" +
            `${worked} inWorker();`, { eval: true });
    },
    // Closures that live for microseconds, and a full collection now and then.
    garbage() {
        for (let round = 0, end = Date.now() + 1500; Date.now() < end; round++) {
            const list = [];
            adding(list);
            joining(list);
            if (round % 20000 == 0) gc();
        }
    },
    // Each function is collected before the next is made.
    replaced(count = 20) {
        for (let number = 1020 - count; number < 1020; number++) {
            (number % 2 ? odd : even)(make(number));
            gc();
        }
    },
    // The same, once it is told to, and then the last goes on running.
    replacedUnseen() {
        process.stdin.once("data", () => {
            scenes.replaced(5);
            console.log("replaced");
            for (const last = make(1020); ; ) even(last);
        });
        console.log("ready");
        setInterval(() => odd(() => spin(5)), 1);
    },
};
scenes[process.argv[2]]();
setTimeout(() => {}, 100);
