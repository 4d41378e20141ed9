/* Which known name someone meant who wrote an unknown one: by a slip of the fingers, or by leaving
 * out a scope, an end or a beginning. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NEAREST_COUNT 3
#define NEAREST_NAME_SIZE 160

/* The number of single-character edits and swaps between two words, ignoring case. */
size_t edit_distance(const char *left, const char *right);
/* The likeliest of NAMES, however unlikely. Null entries are skipped. */
const char *nearest_of(const char *name, const char *const *names, size_t n_names);
bool nearest_is_likely(const char *wanted, const char *name);

/* Collects the few that are likely, from any number of offers. */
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
