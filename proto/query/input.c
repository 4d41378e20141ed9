#include "proto/query/input.h"

#include "proto/query/stream/members.h"

int input_open(struct input *input, const char *path, const struct filter *filter,
               reader_voice *say, struct error *error)
{
    input->path = path;
    input->say = say;
    if (selection_init(&input->selection, filter, error) < 0 ||
        reader_open(path, DECODER_KEEP, say, &input->reader, error) < 0)
        return error_code(error);
    input->store.profile.allowance = reader_allowance(input->reader);
    input->all.profile.allowance = reader_allowance(input->reader);
    input->selection.allowance = reader_allowance(input->reader);
    decoder_show_frames(reader_decoder(input->reader), filter->frames);
    return 0;
}

void input_keep_all_frames(struct input *input)
{
    struct frame_choice choice = input->selection.filter.frames;
    input->selection.sieve.choice.shown = choice.shown;
    choice.shown = FRAMES_ALL;
    decoder_show_frames(reader_decoder(input->reader), choice);
}

const struct store *input_sift(struct input *input)
{
    struct sieve *sieve = &input->selection.sieve;
    if (sieve->choice.shown == FRAMES_ALL || !decoder_has_language(reader_decoder(input->reader)))
        return &input->store;
    CLEANUP(selection_done) struct selection everything = {0};
    input->sifted = (struct store){{.timeline = input->store.wants.timeline},
                                   .profile.allowance = input->store.profile.allowance};
    store_select(&input->store, &everything, sieve, &input->sifted);
    return &input->sifted;
}

const struct stream_thread *input_other_thread(const struct input *input,
                                               const struct stream_record *record)
{
    struct span other = span_member(record->json, "other");
    return decoder_thread(reader_decoder(input->reader), span_member(other, "who"));
}

struct span input_session_member(const struct input *input, const char *key)
{
    return span_member((struct span){input->session.data, input->session.length}, key);
}

uint64_t input_wall_start(const struct input *input)
{
    return members_wall_start((struct span){input->session.data, input->session.length});
}

/* A name can change, and an interval end, after the samples that it decides on. So where there is
 * a choice, everything is kept until the end. */
static struct store *destination(struct input *input)
{
    const struct filter *filter = &input->selection.filter;
    input->all.wants.timeline = input->store.wants.timeline || filter_needs_times(filter);
    return filter_chooses(filter) ? &input->all : &input->store;
}

/* Returns whether the view gets it too. */
static bool take_event(struct input *input, const struct stream_record *record)
{
    const struct filter *filter = &input->selection.filter;
    if (input->store.wants.events || filter->during)
        event_log_add(&destination(input)->events, record, reader_allowance(input->reader));
    if (!selection_is_settled(&input->selection) || !filter_accepts_time(filter, record->time, 0) ||
        (!filter_accepts_thread(filter, record->thread) &&
         !filter_accepts_thread(filter, input_other_thread(input, record))))
        return false;
    store_cover(&input->store, record->time, 0);
    return true;
}

static void take_stall(struct input *input, const struct stream_record *record)
{
    struct store *store = destination(input);
    struct stall stall = stall_read(record, &store->stall_names, store->profile.allowance);
    idle_add_stall(&input->judge, record, &stall, store->profile.allowance);
    const char *const texts[] = {stall.syscall,
                                 stall.descriptor,
                                 stall.interrupt,
                                 stall.stranger,
                                 stall.waker.thread ? stall.waker.thread->comm : NULL,
                                 stall.hog.thread ? stall.hog.thread->comm : NULL};
    ARRAY_FOREACH (text, texts, ARRAY_LENGTH(texts))
        allowance_keep_text(store->profile.allowance, *text);
    store_add_stall(store, &stall);
}

/* Returns whether the view gets it. */
static bool take(struct input *input, const struct stream_record *record)
{
    const struct store_wants *wants = &input->store.wants;
    switch (record->type) {
    case RECORD_SESSION:
        if (input->session.length == 0)
            buffer_append(&input->session, record->json.text, record->json.length);
        destination(input)->stall_threshold = members_stall_threshold(record->json);
        return true;
    case RECORD_SAMPLE:
        if (!wants->no_samples)
            store_add_sample(destination(input), record);
        idle_add_sample(&input->judge, record);
        return false;
    case RECORD_STALL:
        if (wants->stalls && record->thread)
            take_stall(input, record);
        return false;
    case RECORD_EVENT:
        return take_event(input, record);
    default:
        return true;
    }
}

/* Fills the store of INPUT from the one in which SOURCE has kept everything, if it has. */
static int finish(struct input *input, struct input *source, struct error *error)
{
    if (selection_settle(&input->selection, reader_coverage(input->reader), error) < 0)
        return error_prefix(error, "%s", reader_name(input->reader));
    if (destination(source) == &source->store)
        return 0;
    store_select(&source->all, &input->selection, NULL, &input->store);
    return selection_check(&input->selection, error);
}

int input_next(struct input *input, struct stream_record *record, struct error *error)
{
    int result;
    while ((result = reader_next(input->reader, record, error)) > 0)
        if (take(input, record))
            return result;
    return result ?: finish(input, input, error);
}

int input_read_all(struct input *input, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    struct stream_record record;
    int result;
    while ((result = input_next(input, &record, error)) > 0)
        if (record_is_plain_note(&record))
            input->say("note: %s", span_string(span_member(record.json, "message"), &text) ?: "");
    return result;
}

int input_branch(struct input *branch, struct input *trunk, const struct filter *filter,
                 struct error *error)
{
    *branch = (struct input){
        .store = {trunk->store.wants, .profile.allowance = trunk->selection.allowance},
        .selection.allowance = trunk->selection.allowance,
        .selection.sieve.choice = trunk->selection.sieve.choice,
        .path = trunk->path,
        .say = trunk->say,
        .reader = trunk->reader,
        .is_branch = true};
    buffer_append(&branch->session, trunk->session.data, trunk->session.length);
    return selection_init(&branch->selection, filter, error) ?: finish(branch, trunk, error);
}

void input_done(struct input *input)
{
    store_done(&input->sifted);
    store_done(&input->store);
    store_done(&input->all);
    selection_done(&input->selection);
    idle_judge_done(&input->judge);
    buffer_done(&input->session);
    if (!input->is_branch)
        reader_free(input->reader);
}
