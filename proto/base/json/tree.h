/* json-c trees: parsing with useful errors, and reading objects that a user wrote. */
#pragma once

#include "proto/base/error.h"

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

static inline void tree_release(json_object **tree)
{
    json_object_put(*tree);
}
#define AUTO_TREE CLEANUP(tree_release)

enum tree_syntax {
    TREE_STRICT,
    TREE_AS_SAVED, /* also a byte-order mark, comments and trailing commas, but no repeated key */
};

/* JSON's null gives a null *TREE. An error names the line and column. */
int tree_parse(const char *text, size_t length, enum tree_syntax syntax, json_object **tree,
               struct error *error);
/* Compact text, owned by the tree. */
const char *tree_text(json_object *tree);
/* A value that is written as the text JSON, and can be neither read nor copied. */
json_object *tree_new_verbatim(const char *json, size_t length);
json_object *tree_copy(json_object *tree);

/* Whether VALUE is a string with no NUL in it. */
bool tree_is_text(json_object *value);
/* 0 for anything but an array. */
size_t tree_length(json_object *list);

void tree_set_string(json_object *object, const char *key, const char *text);
void tree_set_uint(json_object *object, const char *key, uint64_t value);
void tree_set_bool(json_object *object, const char *key, bool value);
/* Return the member KEY, adding an empty one if it is absent. */
json_object *tree_object(json_object *object, const char *key);
json_object *tree_array(json_object *object, const char *key);

/* Fails unless OBJECT is an object with only the null-terminated KEYS; names the nearest key. */
int tree_check_keys(json_object *object, const char *const *keys, struct error *error);
#define TREE_KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each getter leaves its output alone and returns 0 when KEY is absent, returns 1 when it read a
 * value, and fails with a message that starts with the key. */
int tree_get(json_object *object, const char *key, json_type type, json_object **value,
             struct error *error);
int tree_get_bool(json_object *object, const char *key, bool *value, struct error *error);
int tree_get_string(json_object *object, const char *key, const char **value, struct error *error);
int tree_get_u64(json_object *object, const char *key, uint64_t min, uint64_t max, uint64_t *value,
                 struct error *error);
int tree_get_u32(json_object *object, const char *key, uint32_t min, uint32_t max, uint32_t *value,
                 struct error *error);
int tree_get_duration(json_object *object, const char *key, uint64_t *value, struct error *error);
int tree_get_choice(json_object *object, const char *key, const char *const *names, size_t n_names,
                    int *index, struct error *error);

/* Reads VALUE itself, such as an element of an array, as one of NAMES. */
int tree_as_choice(json_object *value, const char *const *names, size_t n_names, int *index,
                   struct error *error);
