"""`diff --fail-over`, on runs whose noise is known, and on real ones."""

import json
import os
import random

import pytest

from harness import kperfctl, workload
from planted import Planted

USUAL = {"parse": 250, "solve": 500, "print": 250}


def plant(path, generator, noise, **factors):
    """A run of about 1,000 samples. The whole, and each function, is off by its own chance."""
    planted, speed = Planted(), generator.gauss(1, noise)
    for _ in range(10):
        for function, count in USUAL.items():
            factor = speed * factors.get(function, 1) * generator.gauss(1, noise)
            planted.sample(["main", function], round(count * factor / 10))
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    return planted.save(path)


def gate(*arguments):
    run = kperfctl("diff", "--fail-over", "10%", *arguments, status=None)
    assert run.returncode in (0, 3), run.stderr
    return run


def test_noisy_identical_runs_pass_and_a_slowdown_fails():
    generator = random.Random(4)
    same, slower = [], []
    for _ in range(20):
        plant("a", generator, 0.05)
        same.append(gate("a", plant("b", generator, 0.05)).returncode)
        slower.append(gate("a", plant("c", generator, 0.05, parse=1.3)).returncode)
    assert same.count(3) <= 1 and slower.count(3) >= 16


def test_repeated_runs_prove_what_one_cannot():
    generator = random.Random(5)
    for number in range(8):
        plant(f"before/{number}.kperf", generator, 0.01)
        plant(f"after/{number}.kperf", generator, 0.01, **dict.fromkeys(USUAL, 1.15))
    single = gate("before/0.kperf", "after/0.kperf")
    assert single.returncode == 0 and "too little data" in single.stdout
    run = gate("--json", "before", "after")
    answer = json.loads(run.stdout)
    assert run.returncode == 3 and answer["gate"]["verdict"] == "regression"
    assert answer["runs"] == {"before": 8, "after": 8}
    assert answer["weight"]["before"] == pytest.approx(1e9, rel=0.02)
    assert kperfctl("diff", "--fail-over", "20", "before", "after").returncode == 0


def test_repeated_runs_that_scatter_prove_nothing():
    generator = random.Random(6)
    for number, factor in enumerate([0.7, 1, 1.4]):
        plant(f"before/{number}.kperf", generator, 0, **dict.fromkeys(USUAL, factor))
        plant(f"after/{number}.kperf", generator, 0, **dict.fromkeys(USUAL, factor * 1.3))
    run = gate("before", "after")
    assert run.returncode == 0 and "too little data" in run.stdout


def test_a_few_samples_give_no_verdict():
    for name, count in ("a", 5), ("b", 15):
        planted = Planted()
        planted.sample(["main"], count)
        planted.save(name)
    run = gate("a", "b")
    assert run.returncode == 0 and "too little data to tell: 5 and 15 samples" in run.stdout


def test_a_real_slowdown_fails_and_is_named():
    program = workload("fixed_work.c")
    kperfctl("record", "-o", "a", "--", program, 30, 30, 30)
    kperfctl("record", "-o", "b", "--", program, 30, 48, 30)
    run = gate("a", "b")
    assert run.returncode == 3 and "solve" in run.stdout.split("regression")[1].splitlines()[1]


@pytest.mark.parametrize("words, status, message", [
    ("--fail-over ten a a", 2, "write it as 10%"),
    ("--fail-over -5% a a", 2, "write it as 10%"),
    ("a empty", 1, "has 0 files named *.kperf"),
])
def test_mistakes_are_explained(words, status, message):
    plant("a", random.Random(0), 0)
    os.mkdir("empty")
    assert message in kperfctl("diff", *words.split(), status=status).stderr


def test_making_one_part_faster_fails_no_other():
    generator = random.Random(7)
    statuses = []
    for _ in range(20):
        plant("a", generator, 0)
        statuses.append(gate("a", plant("b", generator, 0.02, solve=0.2, parse=1.1)).returncode)
    assert statuses.count(3) <= 1


def test_counted_bytes_have_no_error_of_sampling():
    for name, count in ("a", 4), ("b", 8):
        planted = Planted()
        planted.sample(["main", "save"], count, weight=4096, trigger="kdebug", weighs="ret")
        planted.save(name)
    assert gate("a", "b").returncode == 3
