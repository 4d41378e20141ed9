#include "client/lsp/profile/digest.h"

#include "proto/base/text.h"
#include "proto/query/place.h"
#include "proto/query/rows.h"

#include <sys/param.h>

const struct hot_file *digest_file(const struct digest *digest, const char *home)
{
    return home ? table_find(&digest->files, home, strlen(home)) : NULL;
}

const struct hot_file *digest_file_of(const struct digest *digest, const struct stream_frame *frame)
{
    return frame->line > 0 ? digest_file(digest, homes_find_line(&digest->homes.by_recorded, frame))
                           : NULL;
}

static void spell_function(const char *label, const char *module, struct buffer *key)
{
    buffer_printf(key, "%s%c%s", label, '\0', module);
}

struct hot_function *digest_function(const struct digest *digest, const char *label,
                                     const char *module)
{
    AUTO_BUFFER struct buffer key = {0};
    spell_function(label, module, &key);
    return table_find(&digest->functions, key.data, key.length);
}

struct hot_function *digest_function_of(const struct digest *digest,
                                        const struct stream_frame *frame)
{
    return digest_function(digest, frame_label(frame), frame->module->name);
}

/* Null if FRAME has no home. */
static struct hot_line *add_line(struct digest *digest, const struct stream_frame *frame)
{
    const char *home = homes_find_line(&digest->homes.by_recorded, frame);
    if (!home || frame->line == 0)
        return NULL;
    struct hot_file *file = table_insert(&digest->files, home, strlen(home), sizeof(*file), NULL);
    struct hot_line *line = TABLE_INSERT(&file->lines, frame->line, struct hot_line, NULL);
    file->frame = file->frame ?: frame;
    line->frame = line->frame ?: frame;
    return line;
}

static void add_samples(struct digest *digest, const struct profile *profile)
{
    AUTO_ROWS struct rows lines = {0};
    AUTO_ROWS struct rows functions = {0};
    AUTO_BUFFER struct buffer key = {0};
    struct rows_query query = {ROWS_BY_FUNCTION, .credits_program = true, .sorts_by_total = true,
                               .filter.measure = digest->measure->name};
    rows_compute(profile, &query, &functions);
    query.by = ROWS_BY_LINE;
    query.homes = &digest->homes.by_recorded;
    rows_compute(profile, &query, &lines);
    ARRAY_FOREACH (row, lines.items, lines.count) {
        struct hot_line *line = add_line(digest, row->frame);
        if (line)
            *line = (struct hot_line){line->frame, row->self.weight, row->total.weight};
    }
    ARRAY_FOREACH (row, functions.items, functions.count) {
        buffer_clear(&key);
        spell_function(frame_label(row->frame), row->frame->module->name, &key);
        struct hot_function *function =
            table_insert(&digest->functions, key.data, key.length, sizeof(*function), NULL);
        *function = (struct hot_function){row->frame, row->self.weight, row->total.weight};
    }
}

static void place_function(struct digest *digest, const struct stream_frame *frame)
{
    const struct hot_file *file = digest_file_of(digest, frame);
    struct hot_function *function = file ? digest_function_of(digest, frame) : NULL;
    if (!function || (function->file && function->file != file))
        return;
    const char *rest = text_after(frame->defined_in ?: "", frame->file);
    uint64_t heading = 0;
    if (rest && rest[0] == ':' && text_parse_uint(rest + 1, UINT32_MAX, &heading) == 0)
        function->heading = heading;
    function->first_line = function->file ? MIN(function->first_line, frame->line) : frame->line;
    function->last_line = MAX(function->last_line, frame->line);
    function->file = file;
}

/* The innermost frame that is in the workspace, or else the place that other views name. */
static const struct stream_frame *find_waiter(const struct digest *digest,
                                              const struct workspace *workspace,
                                              const struct stream_stack *stack)
{
    struct stack_cursor at = stack_begin(stack);
    for (int i = 0; i < PLACE_SKIPPED_MAX && at.depth > stack->n_async; i++) {
        const struct stream_frame *frame = stack_next(&at);
        const char *home = homes_find_line(&digest->homes.by_recorded, frame);
        if (home && frame->line > 0 && workspace_owns(workspace, home))
            return frame;
    }
    at = place_seek(stack);
    return stack_next(&at);
}

static void add_stalls(struct digest *digest, const struct store *store,
                       const struct workspace *workspace)
{
    ARRAY_FOREACH (stall, store->stalls, store->n_stalls) {
        const struct stream_stack *stack = stall->where.ustack;
        struct hot_line *line = stack && stack->n_frames > stack->n_async
                                    ? add_line(digest, find_waiter(digest, workspace, stack))
                                    : NULL;
        if (!line)
            continue;
        struct wait_totals *totals =
            idle_covers(stall, store->stall_threshold) ? &line->idle : &line->waits;
        totals->count++;
        totals->total = MIN(totals->total + stall->duration, STREAM_AMOUNT_MAX);
    }
}

void digest_compute(struct digest *digest, const struct input *input, struct workspace *workspace)
{
    const struct frame_list *frames = decoder_frames(reader_decoder(input->reader));
    digest->measure = profile_main_measure(&input->store.profile);
    digest->recorded_at = input_wall_start(input);
    homes_seek(&digest->homes, workspace, frames);
    if (digest->measure)
        add_samples(digest, &input->store.profile);
    ARRAY_FOREACH (frame, frames->items, frames->count) {
        add_line(digest, *frame);
        place_function(digest, *frame);
    }
    add_stalls(digest, &input->store, workspace);
}

void digest_done(struct digest *digest)
{
    TABLE_FOREACH (struct hot_file, file, &digest->files)
        table_done(&file->lines);
    table_done(&digest->files);
    table_done(&digest->functions);
    homes_done(&digest->homes);
    *digest = (struct digest){0};
}
