#include "proto/base/table.h"

#include "proto/base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits(key, size))
#include <uthash.h>

struct table_node {
    UT_hash_handle hh;
    _Alignas(8) char value[]; /* then the key and a terminator */
};

static struct table_node *node_of(const void *value)
{
    return (struct table_node *)((char *)value - offsetof(struct table_node, value));
}

void *table_find(const struct table *table, const void *key, size_t key_size)
{
    struct table_node *node = NULL;
    HASH_FIND(hh, table->head, key, key_size, node);
    return node ? node->value : NULL;
}

void *table_insert(struct table *table, const void *key, size_t key_size, size_t value_size,
                   bool *created)
{
    void *value = table_find(table, key, key_size);
    if (created)
        *created = !value;
    if (value)
        return value;

    size_t key_offset = (value_size + 7) & ~(size_t)7;
    struct table_node *node = xcalloc(1, sizeof(*node) + key_offset + key_size + 1);
    char *stored_key = memcpy(node->value + key_offset, key, key_size);
    HASH_ADD_KEYPTR(hh, table->head, stored_key, key_size, node);
    return node->value;
}

void table_remove(struct table *table, void *value)
{
    struct table_node *node = node_of(value);
    HASH_DEL(table->head, node);
    free(node);
}

void table_done(struct table *table)
{
    struct table_node *node = table->head;
    HASH_CLEAR(hh, table->head);
    while (node) {
        struct table_node *next = node->hh.next;
        free(node);
        node = next;
    }
}

size_t table_count(const struct table *table)
{
    return HASH_COUNT(table->head);
}

const void *table_key(const void *value)
{
    return node_of(value)->hh.key;
}

void *table_first(const struct table *table)
{
    return table->head ? table->head->value : NULL;
}

void *table_next(const void *value)
{
    struct table_node *next = node_of(value)->hh.next;
    return next ? next->value : NULL;
}

const char *table_intern(struct table *table, const char *text, size_t length)
{
    return table_key(table_insert(table, text, length, 0, NULL));
}
