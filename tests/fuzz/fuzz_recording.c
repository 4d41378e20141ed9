/* A recording's lines: decoded, resolved, and added up as `report` does. */
#include "proto/query/answer/answer.h"
#include "proto/query/stream/resolve.h"
#include "tests/fuzz/fuzz.h"

#define DEPTH_MAX 1024

static void keep(struct store *store, struct idle_judge *judge, const struct stream_record *record)
{
    struct allowance *allowance = store->profile.allowance;
    if (record->type == RECORD_SAMPLE) {
        store_add_sample(store, record);
        idle_add_sample(judge, record);
    } else if (record->type == RECORD_EVENT) {
        event_log_add(&store->events, record, allowance);
    } else if (record->type == RECORD_STALL && record->thread) {
        struct stall stall = stall_read(record, &store->stall_names, allowance);
        idle_add_stall(judge, record, &stall, allowance);
        store_add_stall(store, &stall);
    }
}

/* CHOICE picks the question and the filter. */
static void ask(const struct store *store, size_t choice)
{
    struct question question = {choice % ROWS_BY_ANY_COUNT, .sorting = SORT_DEFAULT};
    choice /= ROWS_BY_ANY_COUNT;
    if (rows_by_has_totals(question.by) && (choice & 1))
        question = (struct question){question.by, VIEW_TREE, .is_inverted = choice & 2};
    const struct filter filter = {.during = choice & 4 ? "syscall" : NULL,
                                  .ignore = choice & 8 ? "^g" : NULL,
                                  .frames = {FRAMES_LANGUAGE, .hides_inlined = choice & 16}};
    struct error error;
    CLEANUP(selection_done) struct selection selection = {.allowance = store->profile.allowance};
    CLEANUP(sieve_done) struct sieve sieve = {filter.frames};
    CLEANUP(store_done)
    struct store chosen = {question_wants(&question), .profile.allowance = selection.allowance};
    CLEANUP(answer_done) struct answer answer = {0};
    AUTO_BUFFER struct buffer warnings = {0};
    AUTO_BUFFER struct buffer out = {0};
    REQUIRE(selection_init(&selection, &filter, &error) == 0);
    store_select(store, &selection, &sieve, &chosen);
    selection_explain(&selection, &warnings);
    REQUIRE(answer_compute(&answer, &question, &chosen, &filter, &error) == 0);
    buffer_append_char(&out, '{');
    answer_put(&out, &answer, &warnings);
    buffer_append_char(&out, '}');
    REQUIRE(answer.outline.depth_max > DEPTH_MAX / 4 ||
            span_is_valid_to_depth((struct span){out.data, out.length}, DEPTH_MAX));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_DECODER struct decoder *decoder = decoder_new(DECODER_KEEP);
    struct allowance allowance;
    allowance_init(&allowance);
    decoder_limit(decoder, &allowance);
    CLEANUP(store_done) struct store store = {{.timeline = true}, .profile.allowance = &allowance};
    CLEANUP(idle_judge_done) struct idle_judge judge = {0};
    AUTO_BUFFER struct buffer out = {0};
    const char *end = (const char *)data + size;
    for (const char *line = (const char *)data, *stop; line < end; line = stop + (stop < end)) {
        stop = memchr(line, '\n', end - line) ?: end;
        struct stream_record record;
        struct error error;
        if (decoder_feed(decoder, (struct span){line, stop - line}, &record, &error) <= 0)
            continue;
        REQUIRE(span_is_valid(record.json));
        buffer_clear(&out);
        resolve_record(decoder, &record, &out);
        REQUIRE(!allowance_spend(&allowance, ACCOUNT_OUTPUT, (double)out.length) ||
                span_is_valid((struct span){out.data, out.length}));
        keep(&store, &judge, &record);
    }
    ask(&store, size);
    return 0;
}
