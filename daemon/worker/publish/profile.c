/* Answers `profile.get`, from the same profile and rows as `report` makes of a recording. */
#include "daemon/host/budget.h"
#include "daemon/worker/publish/publisher.h"
#include "proto/query/rows.h"
#include "proto/query/stream/namesakes.h"

/* Past this, or when the dictionary is replaced, counting starts afresh; "since" says when. */
#define BUCKETS_MAX 200000
#define PROFILE_ROWS_DEFAULT 1000
#define PROFILE_ROWS_MAX 20000
/* A frame's names are copied to label it and to merge it, and may all be in the answer. */
#define FRAME_COPIES 4

struct counting {
    struct publisher *publisher;
    struct dictionary *dictionary; /* the one that the profile points into */
    struct profile profile;
    uint64_t since;
};

static void on_entry(void *user, const struct entry *entry)
{
    struct counting *counting = user;
    struct dictionary *dictionary = entry->dictionary;
    if (entry->facts.type != RECORD_SAMPLE)
        return;
    if (dictionary != counting->dictionary || counting->profile.buckets.count >= BUCKETS_MAX) {
        counting->since = counting->profile.buckets.count > 0 ? entry->facts.time : 0;
        profile_done(&counting->profile);
        dictionary_unref(counting->dictionary);
        counting->dictionary = dictionary_ref(dictionary);
    }
    struct stream_record record = {
        .type = RECORD_SAMPLE,
        .json = {entry->text, entry->text_length},
        .time = entry->facts.time,
        .thread = dictionary->threads[entry_find(entry, HOLE_THREAD)],
        .ustack = dictionary->stacks[entry_find(entry, HOLE_USER_STACK)].stack,
        .kstack = dictionary->stacks[entry_find(entry, HOLE_KERNEL_STACK)].stack,
        .weight = entry->facts.weight,
        .trigger = entry->facts.trigger,
    };
    profile_feed(&counting->profile, &record);
}

static int check_room(struct counting *counting, struct error *error)
{
    if (!outputs_have_answer_room(&counting->publisher->outputs))
        return error_set(error, ERROR_BUSY,
                         "too many answers of this session are unread; read them, and try again");
    if (counting->dictionary && !budget_has_room(FRAME_COPIES * counting->dictionary->frame_bytes))
        return error_set(
            error, ERROR_LIMIT_EXCEEDED,
            "the session has too little memory left to build its profile; " BUDGET_ADVICE);
    return 0;
}

/* Null NAMESAKES take the labels off again, as the stream has none. */
static void label_frames(const struct dictionary *dictionary, struct namesakes *namesakes)
{
    /* Ids start at 1. */
    for (size_t id = 1; dictionary && id < dictionary->frames.count; id++) {
        dictionary->frames.items[id]->label = NULL;
        if (namesakes)
            namesakes_add(namesakes, 0, dictionary->frames.items[id], NULL);
    }
}

static int answer(struct counting *counting, const char *parameters, struct buffer *out,
                  struct error *error)
{
    AUTO_TREE json_object *tree = NULL;
    int by = ROWS_BY_FUNCTION;
    uint64_t limit = PROFILE_ROWS_DEFAULT;
    if (tree_parse(parameters, strlen(parameters), TREE_STRICT, &tree, error) < 0 ||
        tree_get_choice(tree, "by", rows_by_names, ROWS_BY_COUNT, &by, error) < 0 ||
        tree_get_u64(tree, "limit", 1, PROFILE_ROWS_MAX, &limit, error) < 0 ||
        check_room(counting, error) < 0)
        return error_code(error);

    CLEANUP(namesakes_done) struct namesakes namesakes = {0};
    label_frames(counting->dictionary, &namesakes);
    AUTO_ROWS struct rows rows = {0};
    rows_compute(&counting->profile, &(struct rows_query){.by = by}, &rows);
    json_open(out, NULL, '{');
    json_open(out, "result", '{');
    rows_put(out, &counting->profile, &rows, limit);
    label_frames(counting->dictionary, NULL);
    json_put_uint(out, "since", counting->since);
    json_close(out, '}');
    encoder_close_line(out);
    if (out->length > WORKER_LINE_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "these rows take %zu MiB, and an answer may take %zu; lower \"limit\"",
                         out->length / MIB + 1, WORKER_LINE_MAX / MIB);
    return 0;
}

static void on_request(void *user, const char *text, struct output *output)
{
    struct counting *counting = user;
    struct error error;
    if (answer(counting, text, &output->filling, &error) < 0)
        output_fail(output, &error);
    output->closing = true;
}

const struct observer profile_observer = {sizeof(struct counting), .on_entry = on_entry,
                                          .serves = OUTPUT_PROFILE, .on_request = on_request};
