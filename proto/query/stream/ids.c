#include "proto/query/stream/ids.h"

#include "proto/base/memory.h"

/* The array may have this many slots for each definition, and a few to begin with. */
#define SLOTS_PER_DEFINITION 4
#define SLOTS_MIN 16

void *ids_find_sparse(const struct ids *ids, uint64_t id)
{
    void **value = TABLE_FIND(&ids->sparse, id);
    return value ? *value : NULL;
}

void ids_add(struct ids *ids, uint64_t id, void *value)
{
    if (id > SLOTS_MIN + SLOTS_PER_DEFINITION * ids->count++) {
        *TABLE_INSERT(&ids->sparse, id, void *, NULL) = value;
        return;
    }
    while (ids->n_dense <= id)
        *ARRAY_PUSH(ids->dense, ids->n_dense, ids->dense_capacity) = NULL;
    ids->dense[id] = value;
}

void ids_done(struct ids *ids)
{
    free(ids->dense);
    table_done(&ids->sparse);
    *ids = (struct ids){0};
}
