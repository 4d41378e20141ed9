/* The definitions of one kind, by id. Its size follows their number, not their ids. */
#pragma once

#include "proto/base/table.h"

#include <stdint.h>

/* A zeroed one is empty. */
struct ids {
    void **dense; /* the ids below n_dense, except those that were sparse when they came */
    size_t n_dense, dense_capacity;
    struct table sparse;
    size_t count;
};

void *ids_find_sparse(const struct ids *ids, uint64_t id);

/* Null if it is not defined. */
static inline void *ids_find(const struct ids *ids, uint64_t id)
{
    return id < ids->n_dense && ids->dense[id] ? ids->dense[id] : ids_find_sparse(ids, id);
}

/* ID is new. */
void ids_add(struct ids *ids, uint64_t id, void *value);
/* Leaves it empty, and fit for use. */
void ids_done(struct ids *ids);
