/* A timer whose period is the one that was asked for would fall into step with a program that has a
 * cycle of its own, and find it in the same place each time. So no timer has that period. */
#pragma once

#include <stdint.h>

struct cadence {
    uint64_t main;  /* 5 to 12% off the period that was asked for */
    uint64_t extra; /* the period of the samples that are the difference between the two */
};

/* The two together have exactly the rate of PERIOD. */
struct cadence cadence_slower(uint64_t period);
/* For a timer of which a random share is dropped, to leave the rate of PERIOD. */
uint64_t cadence_faster(uint64_t period);
/* A random interval whose mean is PERIOD. */
uint64_t cadence_jitter(uint64_t period);
