#include "daemon/code/module/lexicon.h"

#include "daemon/host/budget.h"
#include "proto/base/slots.h"

#include <string.h>

/* About what an entry of a table takes, beside its key and value. */
#define ENTRY_COST 80

static struct recalled_frame *recent_place(struct lexicon *lexicon, struct lexicon_key key)
{
    return &lexicon->recent[slots_search_pair(key.code, key.position).hash % LEXICON_RECENT_COUNT];
}

void lexicon_take_back(struct lexicon *lexicon)
{
    const struct lexicon_key *keys = (const struct lexicon_key *)lexicon->fresh_keys.data;
    ARRAY_FOREACH (key, keys, lexicon->fresh_keys.length / sizeof(*keys)) {
        void *slot = TABLE_FIND(&lexicon->by_key, *key);
        recent_place(lexicon, *key)->frame = NULL;
        if (slot)
            table_remove(&lexicon->by_key, slot);
    }
}

void lexicon_prepare(struct lexicon *lexicon)
{
    buffer_clear(&lexicon->fresh_keys);
    if (lexicon->module && lexicon->bytes < budget_share(LEXICON_BYTES_MAX))
        return;
    if (lexicon->module)
        module_unuse(lexicon->module);
    lexicon->module = module_new_language(lexicon->modules, lexicon->language);
    lexicon->bytes = 0;
    table_done(&lexicon->by_key);
    memset(lexicon->recent, 0, sizeof(lexicon->recent));
}

static void *insert(struct lexicon *lexicon, struct table *table, const void *key, size_t key_size,
                    size_t value_size)
{
    bool created = false;
    void *value = table_insert(table, key, key_size, value_size, &created);
    lexicon->bytes += created ? ENTRY_COST + key_size + value_size : 0;
    return value;
}

static const char *keep_text(struct lexicon *lexicon, const char *text)
{
    return text && text[0] != '\0'
               ? table_key(insert(lexicon, &lexicon->module->texts, text, strlen(text), 0))
               : NULL;
}

const struct language_frame *lexicon_add(struct lexicon *lexicon,
                                         const struct language_frame *frame)
{
    struct language_frame copy = *frame;
    copy.function = keep_text(lexicon, frame->function) ?: UNKNOWN_FUNCTION;
    copy.suffix = keep_text(lexicon, frame->suffix);
    copy.file = keep_text(lexicon, frame->file);
    const uintptr_t key[] = {(uintptr_t)copy.function,
                             (uintptr_t)copy.suffix,
                             (uintptr_t)copy.file,
                             copy.first_line,
                             copy.line,
                             copy.role,
                             (uintptr_t)copy.inlined_into};
    struct language_frame *kept =
        insert(lexicon, &lexicon->module->frames, key, sizeof(key), sizeof(*kept));
    if (!kept->function)
        *kept = copy;
    return kept;
}

const struct language_frame *lexicon_add_name(struct lexicon *lexicon, const char *name,
                                              enum frame_role role)
{
    return lexicon_add(lexicon, &(struct language_frame){name, .role = role});
}

const struct language_frame *lexicon_recall(struct lexicon *lexicon, struct lexicon_key key)
{
    struct recalled_frame *recent = recent_place(lexicon, key);
    if (recent->frame && recent->key.code == key.code && recent->key.position == key.position)
        return recent->frame;
    const struct language_frame **slot = TABLE_FIND(&lexicon->by_key, key);
    *recent = (struct recalled_frame){key, slot ? *slot : NULL};
    return recent->frame;
}

const struct language_frame *lexicon_remember(struct lexicon *lexicon, struct lexicon_key key,
                                              const struct language_frame *frame)
{
    if (!frame)
        return NULL;
    *(const void **)insert(lexicon, &lexicon->by_key, &key, sizeof(key), sizeof(void *)) = frame;
    *recent_place(lexicon, key) = (struct recalled_frame){key, frame};
    buffer_append(&lexicon->fresh_keys, &key, sizeof(key));
    return frame;
}

struct location lexicon_locate(struct lexicon *lexicon, const struct language_frame *frame)
{
    frame = frame ?: lexicon_add_name(lexicon, UNKNOWN_FUNCTION, ROLE_LANGUAGE);
    return (struct location){lexicon->module, (uintptr_t)frame};
}
