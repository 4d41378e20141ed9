/* A hash table from byte strings to fixed-size values, over uthash. A zeroed table is empty.
 * Values keep their address until removed, and iteration follows insertion order. Keys that are
 * structures must have no uninitialised padding. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct table {
    struct table_node *head;
};

void *table_find(const struct table *table, const void *key, size_t key_size);
/* Returns the key's value, adding a zeroed one if there is none. CREATED may be null. */
void *table_insert(struct table *table, const void *key, size_t key_size, size_t value_size,
                   bool *created) __attribute__((returns_nonnull));
void table_remove(struct table *table, void *value);
/* Empties the table. Whatever the values own is the caller's to free first. */
void table_done(struct table *table);
size_t table_count(const struct table *table);
/* A value's key. A terminator follows it, so a text key can be used as a string. */
const void *table_key(const void *value);
void *table_first(const struct table *table);
void *table_next(const void *value);

/* Returns the table's one copy of a string. */
const char *table_intern(struct table *table, const char *text, size_t length);

#define TABLE_FIND(table, key) table_find(table, &(key), sizeof(__typeof__(key)))
#define TABLE_INSERT(table, key, type, created) \
    ((type *)table_insert(table, &(key), sizeof(__typeof__(key)), sizeof(type), created))

/* The body may remove the current value. */
#define TABLE_FOREACH(type, value, table)                                                    \
    for (type *value = table_first(table), *value##_next = value ? table_next(value) : NULL; \
         value; value = value##_next, value##_next = value ? table_next(value) : NULL)
