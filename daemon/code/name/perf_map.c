#include "daemon/code/name/perf_map.h"

#include <ctype.h>
#include <search.h>
#include <stdbool.h>
#include <string.h>

#define HEX_DIGITS_MAX 16
/* A node of the tree, and what the allocator adds to it and to the entry. */
#define ENTRY_OVERHEAD 48

struct code {
    uint64_t start;
    uint64_t end;
    char name[];
};

struct line {
    const char *at;
    const char *end;
};

/* Entries never overlap, so one that overlaps the key counts as equal to it. */
static int compare_ranges(const void *left_pointer, const void *right_pointer)
{
    const struct code *left = left_pointer;
    const struct code *right = right_pointer;
    return left->end <= right->start ? -1 : left->start >= right->end;
}

static struct code *find_overlap(const struct perf_map *map, uint64_t start, uint64_t end)
{
    struct code **node = tfind(&(struct code){start, end}, &map->tree, compare_ranges);
    return node ? *node : NULL;
}

static size_t cost_of(size_t name_length)
{
    return ENTRY_OVERHEAD + sizeof(struct code) + name_length;
}

static void insert(struct perf_map *map, uint64_t start, uint64_t end, struct line name,
                   size_t bytes_max)
{
    size_t length = strnlen(name.at, name.end - name.at);
    if (map->bytes + cost_of(length) > bytes_max) {
        map->n_dropped++;
        return;
    }
    struct code *entry = xcalloc(1, sizeof(*entry) + length + 1);
    *entry = (struct code){start, end};
    memcpy(entry->name, name.at, length);
    if (!tsearch(entry, &map->tree, compare_ranges))
        abort();
    map->bytes += cost_of(length);
    map->n_entries++;
}

/* What lies outside the range keeps its name, since a runtime may name a region and then a part. */
static void clear_range(struct perf_map *map, uint64_t start, uint64_t end, size_t bytes_max)
{
    for (struct code *old; (old = find_overlap(map, start, end));) {
        struct line name = {old->name, old->name + strlen(old->name)};
        tdelete(old, &map->tree, compare_ranges);
        map->bytes -= cost_of(name.end - name.at);
        map->n_entries--;
        if (old->start < start)
            insert(map, old->start, start, name, bytes_max);
        if (old->end > end)
            insert(map, end, old->end, name, bytes_max);
        free(old);
    }
}

void perf_map_add(struct perf_map *map, uint64_t start, uint64_t end, const char *name,
                  size_t length, size_t bytes_max)
{
    if (start >= end)
        return;
    clear_range(map, start, end, bytes_max);
    if (length > 0 && name[0] != '\0')
        insert(map, start, end, (struct line){name, name + length}, bytes_max);
}

static bool skip_blanks(struct line *line)
{
    const char *start = line->at;
    while (line->at < line->end && (*line->at == ' ' || *line->at == '\t'))
        line->at++;
    return line->at > start;
}

static bool take_hex(struct line *line, uint64_t *value)
{
    if (line->end - line->at > 2 && line->at[0] == '0' &&
        tolower((unsigned char)line->at[1]) == 'x')
        line->at += 2;
    size_t n_digits = 0;
    for (*value = 0; line->at < line->end && isxdigit((unsigned char)*line->at); line->at++) {
        int digit = tolower((unsigned char)*line->at);
        *value = *value << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
        n_digits++;
    }
    return n_digits > 0 && n_digits <= HEX_DIGITS_MAX && skip_blanks(line);
}

static void add_line(struct perf_map *map, struct line line, size_t bytes_max)
{
    if (line.end > line.at && line.end[-1] == '\r')
        line.end--;
    skip_blanks(&line);
    if (line.at == line.end)
        return;
    uint64_t start = 0;
    uint64_t size = 0;
    if ((size_t)(line.end - line.at) >= PERF_MAP_LINE_MAX || !take_hex(&line, &start) ||
        !take_hex(&line, &size) || size > UINT64_MAX - start) {
        map->n_bad_lines++;
        return;
    }
    perf_map_add(map, start, start + size, line.at, line.end - line.at, bytes_max);
}

size_t perf_map_parse(struct perf_map *map, const char *text, size_t size, size_t bytes_max)
{
    size_t used = 0;
    for (const char *end; used < size && (end = memchr(text + used, '\n', size - used));) {
        add_line(map, (struct line){text + used, end}, bytes_max);
        used = end + 1 - text;
    }
    if (size - used < PERF_MAP_LINE_MAX)
        return used;
    map->n_bad_lines++;
    return size;
}

const char *perf_map_find(const struct perf_map *map, uint64_t address, uint64_t *start)
{
    const struct code *entry =
        address < UINT64_MAX ? find_overlap(map, address, address + 1) : NULL;
    if (!entry)
        return NULL;
    *start = entry->start;
    return entry->name;
}

void perf_map_done(struct perf_map *map)
{
    tdestroy(map->tree, free);
    *map = (struct perf_map){0};
}
