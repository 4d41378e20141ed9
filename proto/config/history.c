/* The keys of a session that is always on: what it keeps on disk, and how a fleet tells it apart.
 */
#include "proto/config/parse.h"

#include "proto/base/text.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

static int parse_history(struct config *config, json_object *tree, struct error *error)
{
    struct history_config *history = &config->history;
    *history = (struct history_config){true, HISTORY_KEEP_DEFAULT, HISTORY_BYTES_DEFAULT};
    if (tree_check_keys(tree, TREE_KEYS("keep", "max_bytes"), error) < 0 ||
        config_settle_duration(tree, "keep", HISTORY_KEEP_MIN, &history->keep, error) < 0 ||
        tree_get_u64(tree, "max_bytes", HISTORY_BYTES_MIN, HISTORY_BYTES_MAX, &history->max_bytes,
                     error) < 0)
        return error_code(error);
    tree_set_uint(tree, "max_bytes", history->max_bytes);
    return 0;
}

/* The stores take names as Prometheus does, and keep those with two underscores for themselves. */
static bool is_label_name(const char *name)
{
    size_t length = strlen(name);
    return strspn(name, LETTERS) > 0 && strspn(name, LETTERS "0123456789") == length &&
           length <= LABEL_BYTES_MAX && !text_after(name, "__");
}

static int parse_labels(struct config *config, json_object *tree, struct error *error)
{
    if (json_object_object_length(tree) > LABELS_MAX)
        return error_set(error, ERROR_INVALID_CONFIG, "give at most %d", LABELS_MAX);
    json_object_object_foreach (tree, name, value) {
        if (!is_label_name(name))
            return error_set(error, ERROR_INVALID_CONFIG,
                             "\"%.80s\" cannot name a label; use up to %d letters, digits and _, "
                             "and start with neither a digit nor __",
                             name, LABEL_BYTES_MAX);
        int length = json_object_get_string_len(value);
        if (length == 0 || length > LABEL_BYTES_MAX)
            return error_set(error, ERROR_INVALID_CONFIG, "%s: give a string of 1 to %d bytes",
                             name, LABEL_BYTES_MAX);
    }
    return 0;
}

int history_config_parse(struct config *config, struct error *error)
{
    return config_parse_section(config, config->tree, "history", parse_history, error)
               ?: config_parse_section(config, config->tree, "labels", parse_labels, error);
}
