#include "proto/query/stream/namesakes.h"

#include <string.h>

/* How much a label says. Those that follow DETAIL_FILE have ever more folders of the file. */
enum detail {
    DETAIL_NAME,
    DETAIL_SUFFIX,
    DETAIL_FILE,
    DETAIL_LINE = DETAIL_FILE + 4,
    DETAIL_PATH,
};

/* Its key is its scope, name, suffix and file, each with a terminator, and then its side. */
struct function {
    const char *label;
    uint8_t detail;
    uint8_t side;
};

struct label {
    struct function *owners[NAMESAKES_SIDES];
    bool is_ambiguous;
};

static const char *next_string(const char *text)
{
    return text + strlen(text) + 1;
}

static const char *last_parts(const char *path, int count)
{
    const char *start = path + strlen(path);
    while (start > path && (start[-1] != '/' || --count > 0))
        start--;
    return start;
}

/* The scope comes first, with a terminator. */
static void spell(const struct function *function, struct buffer *out)
{
    const char *scope = table_key(function);
    const char *name = next_string(scope);
    const char *suffix = next_string(name);
    const char *file = next_string(suffix);
    buffer_clear(out);
    buffer_printf(out, "%s%c%s", scope, '\0', name);
    if (function->detail >= DETAIL_SUFFIX)
        buffer_append_string(out, suffix);
    if (function->detail < DETAIL_FILE || file[0] == '\0')
        return;
    int n_parts = function->detail == DETAIL_LINE ? 1 : function->detail - DETAIL_FILE + 1;
    const char *shown = function->detail == DETAIL_PATH ? file : last_parts(file, n_parts);
    const char *line = function->detail < DETAIL_LINE ? strrchr(shown, ':') : NULL;
    buffer_printf(out, " (%.*s)", (int)(line ? (size_t)(line - shown) : strlen(shown)), shown);
}

/* Gives FUNCTION the first label from its detail on that is not ambiguous, or else its longest. */
static void settle(struct namesakes *namesakes, struct function *function,
                   struct allowance *allowance)
{
    for (; function->detail <= DETAIL_PATH; function->detail++) {
        bool created = false;
        struct buffer *text = &namesakes->text;
        spell(function, text);
        struct label *label =
            table_insert(&namesakes->labels, text->data, text->length, sizeof(*label), &created);
        if (created)
            allowance_spend(allowance, ACCOUNT_MEMORY,
                            (double)(ALLOWANCE_ENTRY_COST + text->length));
        function->label = next_string(table_key(label));
        if (label->is_ambiguous)
            continue;
        if (!label->owners[function->side]) {
            label->owners[function->side] = function;
            return;
        }
        label->is_ambiguous = true;
        for (int side = 0; side < NAMESAKES_SIDES; side++)
            if (label->owners[side])
                settle(namesakes, label->owners[side], allowance);
    }
}

/* How much of its module's name, "libz.so" of "libz.so.1.3", stands in for the file of FRAME. Stubs
 * and the start-up code are the same function in every module. */
static int library_length(const struct stream_frame *frame)
{
    const char *end = strstr(frame->module->name, ".so");
    if (!end || frame->defined_in || frame->function[0] == '_' || strstr(frame->function, "@plt"))
        return 0;
    return (int)(end + strlen(".so") - frame->module->name);
}

void namesakes_add(struct namesakes *namesakes, int side, struct stream_frame *frame,
                   struct allowance *allowance)
{
    struct buffer *key = &namesakes->text;
    buffer_clear(key);
    const char *module = frame->module->name;
    bool spans = namesakes->spans_modules && module[0] != '[';
    buffer_printf(key, "%s%c%s%c%s%c", spans ? "" : module, '\0', frame->function, '\0',
                  frame->suffix ?: "", '\0');
    bool drops_line =
        namesakes->spans_edits && frame->language != LANGUAGE_NONE && frame->defined_in;
    buffer_printf(key, "%.*s%s%c%d", spans ? library_length(frame) : 0, module,
                  (drops_line ? frame->file : frame->defined_in) ?: "", '\0', side);
    bool created = false;
    struct function *function =
        table_insert(&namesakes->functions, key->data, key->length, sizeof(*function), &created);
    frame->label = &function->label;
    if (!created)
        return;
    allowance_spend(allowance, ACCOUNT_MEMORY, (double)(ALLOWANCE_ENTRY_COST + key->length));
    function->side = side;
    settle(namesakes, function, allowance);
}

void namesakes_done(struct namesakes *namesakes)
{
    table_done(&namesakes->functions);
    table_done(&namesakes->labels);
    buffer_done(&namesakes->text);
}
