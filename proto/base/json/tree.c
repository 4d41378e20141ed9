#include "proto/base/json/tree.h"

#include "proto/base/duration.h"
#include "proto/base/json/tokens.h"
#include "proto/base/nearest.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

static int syntax_error(const char *text, size_t offset, const char *cause, struct error *error)
{
    size_t line = 1;
    size_t column = 1;
    for (size_t i = 0; i < offset; i++) {
        line += text[i] == '\n';
        column = text[i] == '\n' ? 1 : column + 1;
    }
    return error_set(error, ERROR_INVALID_CONFIG, "malformed JSON at line %zu, column %zu: %s",
                     line, column, cause);
}

static int check_repeats(const char *text, struct error *error)
{
    struct span key = tokens_find_repeat(text);
    if (!key.text)
        return 0;
    AUTO_FREE char *cause =
        xasprintf("the key %.*s is given twice; merge the two", (int)MIN(key.length, 80), key.text);
    return syntax_error(text, key.text - text, cause, error);
}

/* json-c's strict mode is no use here. It takes NaN, 01, 'key' and overlong UTF-8, and in version
 * 0.18 it refuses all but ASCII. */
static int check_text(struct span text, enum tree_syntax syntax, struct error *error)
{
    const char *cause = NULL;
    const char *flaw = tokens_find_flaw(text.text, &cause);
    if (flaw)
        return syntax_error(text.text, flaw - text.text, cause, error);
    if (syntax == TREE_AS_SAVED)
        return check_repeats(text.text, error);
    if (!span_is_valid(text))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "malformed JSON; put every key and string in double quotes, and leave out "
                         "comments and trailing commas");
    return 0;
}

int tree_parse(const char *text, size_t length, enum tree_syntax syntax, json_object **tree,
               struct error *error)
{
    if (syntax == TREE_AS_SAVED && length >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0) {
        text += 3;
        length -= 3;
    }
    if (length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        return syntax_error(text, 0, "this is UTF-16; save it as UTF-8", error);
    /* The newline ends a final comment, and the terminator a final number. */
    AUTO_BUFFER struct buffer copy = {0};
    buffer_append(&copy, text, length);
    buffer_append_char(&copy, '\n');

    json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_MAX);
    json_tokener_set_flags(tokener, JSON_TOKENER_VALIDATE_UTF8);
    AUTO_TREE json_object *parsed =
        json_tokener_parse_ex(tokener, buffer_string(&copy), (int)copy.length + 1);
    enum json_tokener_error failure = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);

    if (failure == json_tokener_error_depth)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "JSON may nest at most %d levels deep",
                         JSON_DEPTH_MAX);
    if (failure != json_tokener_success)
        return syntax_error(text, MIN(end, length), json_tokener_error_desc(failure), error);
    if (end < length)
        return syntax_error(text, end, "text follows the end of the value", error);
    if (check_text((struct span){copy.data, copy.length}, syntax, error) < 0)
        return error_code(error);
    *tree = TAKE(parsed);
    return 0;
}

const char *tree_text(json_object *tree)
{
    return json_object_to_json_string_ext(tree, JSON_C_TO_STRING_NOSLASHESCAPE);
}

json_object *tree_new_verbatim(const char *json, size_t length)
{
    json_object *tree = json_object_new_object();
    json_object_set_serializer(tree, json_object_userdata_to_json_string, xstrndup(json, length),
                               json_object_free_userdata);
    return tree;
}

json_object *tree_copy(json_object *tree)
{
    json_object *copy = NULL;
    json_object_deep_copy(tree, &copy, NULL);
    return copy;
}

bool tree_is_text(json_object *value)
{
    return json_object_is_type(value, json_type_string) &&
           strlen(json_object_get_string(value)) == (size_t)json_object_get_string_len(value);
}

size_t tree_length(json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

void tree_set_string(json_object *object, const char *key, const char *text)
{
    /* json-c writes bytes as they are, and a message may be cut in the middle of a character. */
    AUTO_BUFFER struct buffer valid = {0};
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = text_character_length(text, end - text);
        buffer_append(&valid, length ? text : "\xef\xbf\xbd", length ?: 3);
        text += length ?: 1;
    }
    json_object_object_add(object, key, json_object_new_string(buffer_string(&valid)));
}

void tree_set_uint(json_object *object, const char *key, uint64_t value)
{
    json_object_object_add(object, key, json_object_new_uint64(value));
}

void tree_set_bool(json_object *object, const char *key, bool value)
{
    json_object_object_add(object, key, json_object_new_boolean(value));
}

json_object *tree_object(json_object *object, const char *key)
{
    if (!json_object_object_get(object, key))
        json_object_object_add(object, key, json_object_new_object());
    return json_object_object_get(object, key);
}

json_object *tree_array(json_object *object, const char *key)
{
    if (!json_object_object_get(object, key))
        json_object_object_add(object, key, json_object_new_array());
    return json_object_object_get(object, key);
}

static int expect_type(json_object *value, json_type type, struct error *error)
{
    static const char *const wanted[] = {
        [json_type_boolean] = "true or false", [json_type_double] = "a number",
        [json_type_int] = "a whole number",    [json_type_object] = "an object",
        [json_type_array] = "an array",        [json_type_string] = "a string",
    };
    if (!json_object_is_type(value, type))
        return error_set(error, ERROR_INVALID_CONFIG, "expected %s, not %.60s", wanted[type],
                         tree_text(value));
    if (type == json_type_string && !tree_is_text(value))
        return error_set(error, ERROR_INVALID_CONFIG, "a string may not hold \\u0000");
    return 0;
}

int tree_check_keys(json_object *object, const char *const *keys, struct error *error)
{
    if (expect_type(object, json_type_object, error) < 0)
        return error_code(error);
    size_t n_keys = 0;
    while (keys[n_keys])
        n_keys++;
    json_object_object_foreach (object, key, value) {
        (void)value;
        if (n_keys == 0)
            return error_set(error, ERROR_INVALID_CONFIG, "unknown key \"%.80s\"; none is taken",
                             key);
        if (text_find(key, keys, n_keys) < 0)
            return error_set(error, ERROR_INVALID_CONFIG,
                             "unknown key \"%.80s\"; the nearest known key is \"%s\"", key,
                             nearest_of(key, keys, n_keys));
    }
    return 0;
}

int tree_get(json_object *object, const char *key, json_type type, json_object **value,
             struct error *error)
{
    json_object *member = NULL;
    if (!json_object_object_get_ex(object, key, &member))
        return 0;
    if (expect_type(member, type, error) < 0)
        return error_prefix(error, "%s", key);
    *value = member;
    return 1;
}

int tree_get_bool(json_object *object, const char *key, bool *value, struct error *error)
{
    json_object *member = NULL;
    int found = tree_get(object, key, json_type_boolean, &member, error);
    if (found > 0)
        *value = json_object_get_boolean(member);
    return found;
}

int tree_get_string(json_object *object, const char *key, const char **value, struct error *error)
{
    json_object *member = NULL;
    int found = tree_get(object, key, json_type_string, &member, error);
    if (found > 0)
        *value = json_object_get_string(member);
    return found;
}

int tree_get_u64(json_object *object, const char *key, uint64_t min, uint64_t max, uint64_t *value,
                 struct error *error)
{
    json_object *member = NULL;
    int found = tree_get(object, key, json_type_int, &member, error);
    if (found <= 0)
        return found;
    uint64_t number = json_object_get_uint64(member);
    if (json_object_get_int64(member) < 0 || number < min || number > max)
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%s: %s is out of range; use %" PRIu64 " to %" PRIu64, key,
                         tree_text(member), min, max);
    *value = number;
    return 1;
}

int tree_get_u32(json_object *object, const char *key, uint32_t min, uint32_t max, uint32_t *value,
                 struct error *error)
{
    uint64_t number = 0;
    int found = tree_get_u64(object, key, min, max, &number, error);
    if (found > 0)
        *value = (uint32_t)number;
    return found;
}

int tree_get_duration(json_object *object, const char *key, uint64_t *value, struct error *error)
{
    json_object *member = NULL;
    if (!json_object_object_get_ex(object, key, &member))
        return 0;
    if (json_object_is_type(member, json_type_int))
        return tree_get_u64(object, key, 0, DURATION_MAX, value, error);
    if ((json_object_is_type(member, json_type_string) &&
         expect_type(member, json_type_string, error) < 0) ||
        duration_parse(json_object_get_string(member) ?: "null", value, error) < 0)
        return error_prefix(error, "%s", key);
    return 1;
}

int tree_as_choice(json_object *value, const char *const *names, size_t n_names, int *index,
                   struct error *error)
{
    if (expect_type(value, json_type_string, error) < 0)
        return error_code(error);
    const char *name = json_object_get_string(value);
    int found = text_find(name, names, n_names);
    if (found >= 0) {
        *index = found;
        return 1;
    }

    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < n_names; i++)
        if (names[i])
            buffer_printf(&list, "%s%s", list.length > 0 ? ", " : "", names[i]);
    return error_set(error, ERROR_INVALID_CONFIG,
                     "\"%.80s\" is unknown; the nearest is \"%s\", out of: %s", name,
                     nearest_of(name, names, n_names), buffer_string(&list));
}

int tree_get_choice(json_object *object, const char *key, const char *const *names, size_t n_names,
                    int *index, struct error *error)
{
    json_object *member = NULL;
    if (!json_object_object_get_ex(object, key, &member))
        return 0;
    if (tree_as_choice(member, names, n_names, index, error) < 0)
        return error_prefix(error, "%s", key);
    return 1;
}
