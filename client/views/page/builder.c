#include "client/views/page/builder.h"

#include "proto/base/json/write.h"
#include "proto/wire/names.h"

void builder_turn_to(struct page_builder *builder, const struct input *input)
{
    builder->tree.symbols.allowance = input->store.profile.allowance;
    frame_symbols_change_list(&builder->tree.symbols);
    for (int shown = 0; shown < FRAMES_COUNT; shown++)
        builder->sieves[shown].choice.shown = shown;
}

void builder_put_text(struct page_builder *builder, const char *text)
{
    struct allowance *allowance = builder->tree.symbols.allowance;
    if (!text || !allowance_spend(allowance, ACCOUNT_STACKS, (double)strlen(text))) {
        json_put_uint(builder->out, NULL, 0);
        return;
    }
    bool created = false;
    uint32_t *number = table_insert(&builder->texts, text, strlen(text), sizeof(*number), &created);
    if (created && allowance_keep_text(allowance, text))
        *number = table_count(&builder->texts);
    json_put_uint(builder->out, NULL, *number);
}

struct numbered_thread {
    const struct stream_thread *thread;
    uint32_t number;
};

void builder_put_thread(struct page_builder *builder, const struct stream_thread *thread)
{
    struct numbered_thread *known = NULL;
    if (thread) {
        const uintptr_t key[] = {thread->pid, thread->tid, (uintptr_t)thread->comm,
                                 (uintptr_t)thread->process};
        known = TABLE_INSERT(&builder->threads, key, struct numbered_thread, NULL);
    }
    if (known && !known->thread)
        *known = (struct numbered_thread){thread, table_count(&builder->threads)};
    json_put_uint(builder->out, NULL, known ? known->number : 0);
}

const struct stream_stack *builder_sift(struct page_builder *builder, enum frames_shown shown,
                                        const struct stream_stack *stack)
{
    return builder->has_language
               ? sieve_apply(&builder->sieves[shown], stack, builder->tree.symbols.allowance)
               : stack;
}

void builder_put_stack(struct page_builder *builder, const struct sample_key *key)
{
    for (int shown = 0; shown < builder_count_choices(builder); shown++) {
        struct sample_key sifted = key ? *key : (struct sample_key){0};
        sifted.ustack = builder_sift(builder, shown, sifted.ustack);
        json_put_uint(builder->out, NULL,
                      key ? calltree_add(&builder->tree, &sifted) : CALLTREE_ROOT);
    }
}

static const char *kind_of(const struct frame_symbol *symbol)
{
    if (symbol->kind != SYMBOL_USER)
        return symbol->kind == SYMBOL_KERNEL ? "kernel" : "made-up";
    return language_names[symbol->frame->language]
               ?: symbol->frame->is_machinery ? "machinery"
                                              : "native";
}

static void put_frames(struct page_builder *builder)
{
    struct buffer *out = builder->out;
    const struct calltree *tree = &builder->tree;
    json_open(out, "frames", '[');
    ARRAY_FOREACH (symbol, tree->symbols.items, tree->symbols.count) {
        builder_put_text(builder, frame_label(symbol->frame));
        builder_put_text(builder, symbol->frame->module->name);
        builder_put_text(builder, kind_of(symbol));
        builder_put_text(builder, symbol->frame->file);
        json_put_uint(out, NULL, symbol->frame->line);
    }
    json_close(out, ']');
}

void builder_finish(struct page_builder *builder, size_t *nodes_offset)
{
    struct buffer *out = builder->out;
    put_frames(builder);
    json_open(out, "nodes", '[');
    *nodes_offset = out->length;
    json_close(out, ']');
    json_open(out, "threads", '[');
    TABLE_FOREACH (struct numbered_thread, known, &builder->threads) {
        json_put_uint(out, NULL, known->thread->pid);
        json_put_uint(out, NULL, known->thread->tid);
        builder_put_text(builder, known->thread->comm);
        builder_put_text(builder, known->thread->process);
    }
    json_close(out, ']');
    json_open(out, "texts", '[');
    json_put_string(out, NULL, "");
    TABLE_FOREACH (uint32_t, number, &builder->texts)
        json_put_string(out, NULL, table_key(number));
    json_close(out, ']');
}

void builder_done(struct page_builder *builder)
{
    calltree_done(&builder->tree);
    ARRAY_FOREACH (sieve, builder->sieves, FRAMES_COUNT)
        sieve_done(sieve);
    table_done(&builder->texts);
    table_done(&builder->threads);
}
