/* Answers `profile.get`. Every session pays for the counting, so that is one table lookup for each
 * sample. Only a query builds the profile that `report` would, from one sample for each count. */
#include "daemon/host/budget.h"
#include "daemon/worker/publish/publisher.h"
#include "proto/query/rows.h"

/* Past this, or when the dictionary is replaced, counting starts afresh; "since" says when. */
#define COUNTS_MAX 200000
#define PROFILE_ROWS_DEFAULT 1000
#define PROFILE_ROWS_MAX 20000
/* The frames are written out, read back, and may all be in the answer. */
#define FRAME_COPIES 3

struct count_key {
    const char *traits; /* the members, other than thread and stacks, that a profile reads */
    uint64_t thread;
    uint32_t ustack;
    uint32_t kstack;
};

struct count {
    uint64_t samples;
    uint64_t weight;
};

struct counting {
    struct publisher *publisher;
    struct dictionary *dictionary;
    struct table counts;
    struct table traits;
    uint64_t since;
    struct buffer text;
};

static const char *traits_of(struct counting *counting, const struct entry *entry)
{
    static const char *const wanted[] = {"action",  "trigger",  "event",
                                         "off_cpu", "dispatch", "no_ustack"};
    buffer_clear(&counting->text);
    struct span key = {0};
    struct span value;
    struct span_cursor cursor = span_enter((struct span){entry->text, entry->text_length});
    /* The thread's hole is a member without a key. */
    while (span_next_member(&cursor, &key, &value) || span_next_element(&cursor, &value)) {
        ARRAY_FOREACH (name, wanted, ARRAY_LENGTH(wanted))
            if (span_is(key, *name))
                json_put_raw(&counting->text, *name, value.text, value.length);
        key = (struct span){0};
    }
    return table_intern(&counting->traits, buffer_string(&counting->text), counting->text.length);
}

static void on_entry(void *user, const struct entry *entry)
{
    struct counting *counting = user;
    if (entry->facts.type != RECORD_SAMPLE)
        return;
    if (entry->dictionary != counting->dictionary || table_count(&counting->counts) >= COUNTS_MAX) {
        counting->since = counting->dictionary ? entry->facts.time : 0;
        table_done(&counting->counts);
        table_done(&counting->traits);
        dictionary_unref(counting->dictionary);
        counting->dictionary = dictionary_ref(entry->dictionary);
    }
    struct count_key key = {traits_of(counting, entry), entry_find(entry, HOLE_THREAD),
                            entry_find(entry, HOLE_USER_STACK),
                            entry_find(entry, HOLE_KERNEL_STACK)};
    struct count *count = TABLE_INSERT(&counting->counts, key, struct count, NULL);
    count->samples++;
    count->weight += entry->facts.weight;
}

static void add_hole(struct entry *entry, struct buffer *text, const char *key, enum hole_kind kind,
                     uint32_t id)
{
    if (id == 0)
        return;
    json_put_key(text, key);
    entry->holes[entry->n_holes++] =
        (struct entry_hole){.offset = text->length, .kind = kind, .id = id};
    buffer_append_char(text, '0');
}

static void encode_count(struct counting *counting, struct encoder *encoder,
                         const struct count *count, struct buffer *lines)
{
    const struct count_key *key = table_key(count);
    struct entry entry = {.dictionary = counting->dictionary};
    AUTO_BUFFER struct buffer text = {0};
    encoder_open_line(&text, RECORD_SAMPLE);
    json_put_raw(&text, NULL, key->traits, strlen(key->traits));
    json_put_uint(&text, "weight", count->weight);
    add_hole(&entry, &text, NULL, HOLE_THREAD, key->thread);
    add_hole(&entry, &text, "ustack", HOLE_USER_STACK, key->ustack);
    add_hole(&entry, &text, "kstack", HOLE_KERNEL_STACK, key->kstack);
    json_close(&text, '}');
    entry.text = text.data;
    entry.text_length = text.length;
    encoder_put_entry(encoder, &entry, SIZE_MAX, lines);
}

static int build_profile(struct counting *counting, struct decoder *decoder,
                         struct profile *profile, struct error *error)
{
    CLEANUP(encoder_done) struct encoder encoder = {0};
    AUTO_BUFFER struct buffer lines = {0};
    encoder_open_line(&lines, RECORD_SESSION);
    encoder_close_line(&lines);
    TABLE_FOREACH (struct count, count, &counting->counts) {
        encode_count(counting, &encoder, count, &lines);
        struct stream_record record = {0};
        for (const char *line = buffer_string(&lines); *line; line = strchr(line, '\n') + 1)
            if (decoder_feed(decoder, (struct span){line, strcspn(line, "\n")}, &record, error) < 0)
                return error_code(error);
        buffer_clear(&lines);
        struct sample sample = profile_read_sample(profile, &record);
        sample.n_merged = count->samples - 1;
        profile_add(profile, &sample);
    }
    return 0;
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

static int answer(struct counting *counting, const char *parameters, struct buffer *out,
                  struct error *error)
{
    AUTO_TREE json_object *tree = NULL;
    int by = ROWS_BY_FUNCTION;
    uint64_t limit = PROFILE_ROWS_DEFAULT;
    AUTO_DECODER struct decoder *decoder = decoder_new(DECODER_KEEP);
    AUTO_PROFILE struct profile profile = {0};
    if (tree_parse(parameters, strlen(parameters), TREE_STRICT, &tree, error) < 0 ||
        tree_get_choice(tree, "by", rows_by_names, ROWS_BY_COUNT, &by, error) < 0 ||
        tree_get_u64(tree, "limit", 1, PROFILE_ROWS_MAX, &limit, error) < 0 ||
        check_room(counting, error) < 0 || build_profile(counting, decoder, &profile, error) < 0)
        return error_code(error);

    AUTO_ROWS struct rows rows = {0};
    rows_compute(&profile, &(struct rows_query){.by = by}, &rows);
    json_open(out, NULL, '{');
    json_open(out, "result", '{');
    rows_put(out, &profile, &rows, limit);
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
