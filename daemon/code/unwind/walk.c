#include "daemon/code/unwind/walk.h"

#include <sys/param.h>

/* The last frame has no known end, so it owns nothing. */
bool walk_owns(const struct walk *walk, size_t index, uint64_t address)
{
    if (walk->places[index].sp == 0 || address < walk->places[index].sp)
        return false;
    for (size_t next = index + 1; next < walk->chain->n_locations; next++)
        if (walk->places[next].sp != 0 && walk->chain->locations[next].module->kind != MODULE_GAP)
            return address < walk->places[next].sp;
    return false;
}

/* A quick test, which most frames on the way to an owner pass. */
static bool ends_by(const struct walk *walk, size_t index, uint64_t address)
{
    uint64_t next = index + 1 < walk->chain->n_locations ? walk->places[index + 1].sp : 0;
    return next != 0 && next <= address;
}

size_t walk_find_owner(const struct walk *walk, size_t first, uint64_t address)
{
    while (first < walk->chain->n_locations &&
           (ends_by(walk, first, address) || !walk_owns(walk, first, address)))
        first++;
    return first;
}

void walk_insert(struct walk *walk, size_t before, struct location location)
{
    if (walk->n_insertions == ARRAY_LENGTH(walk->insertions) ||
        walk->chain->n_locations + walk->n_insertions == WALK_LOCATIONS_MAX)
        return;
    if (walk->n_insertions > 0)
        before = MAX(before, walk->insertions[walk->n_insertions - 1].before);
    walk->insertions[walk->n_insertions++] = (struct insertion){before, location};
}

void walk_commit(struct walk *walk)
{
    struct location *locations = walk->chain->locations;
    size_t from = walk->chain->n_locations;
    size_t to = walk->chain->n_locations += walk->n_insertions;
    while (walk->n_insertions > 0) {
        const struct insertion *insertion = &walk->insertions[--walk->n_insertions];
        while (from > insertion->before) {
            locations[--to] = locations[--from];
            walk->places[to] = walk->places[from];
        }
        locations[--to] = insertion->location;
        walk->places[to] = (struct frame_place){0};
    }
}

void walk_restore_generated(struct walk *walk)
{
    for (size_t i = 0; i < walk->chain->n_locations; i++) {
        struct location *location = &walk->chain->locations[i];
        struct location native = walk->places[i].native;
        if (!native.module || location->module->kind != MODULE_LANGUAGE)
            continue;
        if (language_frame_at(*location)->role == ROLE_LANGUAGE)
            walk_insert(walk, i + 1, *location);
        *location = (struct location){native.module, native.address | ADDRESS_IS_MACHINERY};
    }
    walk_commit(walk);
}
