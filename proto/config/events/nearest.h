/* Collects the few names that are closest to a misspelt one, from any number of offers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NEAREST_COUNT 3
#define NEAREST_NAME_SIZE 160

struct nearest {
    const char *wanted; /* the only member to set */
    size_t count;
    bool has_offers;
    struct nearest_name {
        size_t distance;
        char text[NEAREST_NAME_SIZE];
    } names[NEAREST_COUNT];
    char sentence[NEAREST_COUNT * (NEAREST_NAME_SIZE + 8) + 32];
};

void nearest_offer(struct nearest *nearest, const char *name);
/* `the nearest are "a", "b" and "c"`. It lasts as long as NEAREST. */
const char *nearest_describe(struct nearest *nearest);
