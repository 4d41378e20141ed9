#include "daemon/code/module/space.h"

#include "daemon/code/module/remote.h"
#include "proto/base/memory.h"

#include <string.h>

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    return ARRAY_COUNT_UP_TO(space->mappings, space->count, end, address);
}

const struct mapping *space_find(const struct address_space *space, uint64_t address)
{
    size_t index = first_ending_after(space, address);
    if (index == space->count || space->mappings[index].start > address)
        return NULL;
    return &space->mappings[index];
}

void space_map(struct address_space *space, const struct mapping *mapping)
{
    size_t first = first_ending_after(space, mapping->start);
    size_t after = first;
    while (after < space->count && space->mappings[after].start < mapping->end)
        after++;

    struct mapping pieces[3];
    size_t n_pieces = 0;
    if (first < after && space->mappings[first].start < mapping->start) {
        pieces[n_pieces] = space->mappings[first];
        pieces[n_pieces++].end = mapping->start;
    }
    pieces[n_pieces++] = *mapping;
    if (first < after && space->mappings[after - 1].end > mapping->end) {
        pieces[n_pieces] = space->mappings[after - 1];
        pieces[n_pieces++].start = mapping->end;
    }

    ARRAY_FOREACH (piece, pieces, n_pieces)
        module_use(piece->module);
    for (size_t i = first; i < after; i++)
        module_unuse(space->mappings[i].module);

    size_t n_later = space->count - after;
    space->count = first + n_pieces + n_later;
    ARRAY_RESERVE(space->mappings, space->capacity, space->count);
    memmove(space->mappings + first + n_pieces, space->mappings + after,
            n_later * sizeof(*mapping));
    memcpy(space->mappings + first, pieces, n_pieces * sizeof(*mapping));
}

void space_copy(struct address_space *empty, const struct address_space *source)
{
    empty->mappings = xcopy(source->mappings, source->count * sizeof(struct mapping));
    empty->count = source->count;
    empty->capacity = source->count;
    ARRAY_FOREACH (mapping, empty->mappings, empty->count)
        module_use(mapping->module);
    memcpy(empty->attached, source->attached, sizeof(empty->attached));
    ARRAY_FOREACH (attachment, empty->attached, LANGUAGE_COUNT)
        if (*attachment)
            (*attachment)->n_users++;
}

static void detach(struct attachment *attachment)
{
    if (!attachment || --attachment->n_users > 0)
        return;
    attachment->hooks->detach(attachment->state);
    if (attachment->remote) {
        remote_done(attachment->remote);
        table_remove(attachment->remotes, attachment->remote);
    }
    free(attachment);
}

void space_done(struct address_space *space)
{
    ARRAY_FOREACH (mapping, space->mappings, space->count)
        module_unuse(mapping->module);
    ARRAY_FOREACH (attachment, space->attached, LANGUAGE_COUNT)
        detach(*attachment);
    free(space->mappings);
    *space = (struct address_space){0};
}
