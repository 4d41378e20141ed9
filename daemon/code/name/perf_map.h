/* The names in a perf map: lines of "START SIZE NAME", the numbers in hex. A runtime only appends
 * to it, so a later line takes the place of whatever it overlaps. A zeroed map is empty. */
#pragma once

#include "proto/base/memory.h"

#include <stdint.h>

#define PERF_MAP_LINE_MAX (256 * KIB)

struct perf_map {
    void *tree;
    size_t n_entries;
    size_t bytes; /* of memory */
    size_t n_bad_lines;
    size_t n_dropped; /* for want of memory */
};

/* Adds the whole lines of TEXT, which may be any bytes, while the map takes less than BYTES_MAX.
 * Returns how much it has used: all but an unfinished line of less than PERF_MAP_LINE_MAX. */
size_t perf_map_parse(struct perf_map *map, const char *text, size_t size, size_t bytes_max);
/* Adds one entry in the same way, for names that come in another form. */
void perf_map_add(struct perf_map *map, uint64_t start, uint64_t end, const char *name,
                  size_t length, size_t bytes_max);
/* The name of the code at ADDRESS, and its START; or null. It lasts until the map changes. */
const char *perf_map_find(const struct perf_map *map, uint64_t address, uint64_t *start);
void perf_map_done(struct perf_map *map);
