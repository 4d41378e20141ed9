#include "proto/query/input.h"

#include <sys/param.h>

/* A view may merge or sort it. */
#define TIMELINE_COPIES 3

int input_open(struct input *input, const char *path, reader_voice *say, struct error *error)
{
    input->path = path;
    input->say = say;
    if (reader_open(path, DECODER_KEEP, say, &input->reader, error) < 0)
        return error_code(error);
    input->profile.allowance = reader_allowance(input->reader);
    decoder_show_frames(reader_decoder(input->reader), input->filter.frames);
    return 0;
}

static void accept_interval(struct input *input, uint64_t end, uint64_t length)
{
    uint64_t start = end - MIN(end, length);
    input->first_time = input->n_accepted++ == 0 ? start : MIN(input->first_time, start);
    input->last_time = MAX(input->last_time, end);
}

static void take_sample(struct input *input, const struct stream_record *record)
{
    struct sample sample = profile_read_sample(&input->profile, record);
    if (!filter_apply(&input->filter, &sample))
        return;
    const struct bucket *bucket = profile_add(&input->profile, &sample);
    accept_interval(input, sample.time, sample.key.measure->is_time ? sample.weight : 0);
    if (!input->keeps_timeline)
        return;
    allowance_spend(input->profile.allowance, ACCOUNT_MEMORY,
                    TIMELINE_COPIES * sizeof(struct timed_sample));
    *ARRAY_PUSH(input->timeline, input->n_timed, input->timeline_capacity) = (struct timed_sample){
        bucket, sample.time, sample.weight, span_uint(span_member(record->json, "cpu"))};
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

/* Events and stalls have no queue, state or measure, so only threads and times choose them. */
static bool take_event(struct input *input, const struct stream_record *record)
{
    uint64_t length =
        record->type == RECORD_STALL ? span_uint(span_member(record->json, "duration")) : 0;
    if (!filter_accepts_time(&input->filter, record->time, length))
        return false;
    if (!filter_accepts_thread(&input->filter, record->thread) &&
        !filter_accepts_thread(&input->filter, input_other_thread(input, record)))
        return false;
    accept_interval(input, record->time, length);
    return true;
}

int input_next(struct input *input, struct stream_record *record, struct error *error)
{
    int result;
    while ((result = reader_next(input->reader, record, error)) > 0) {
        if (record->type == RECORD_SESSION && input->session.length == 0)
            buffer_append(&input->session, record->json.text, record->json.length);
        bool is_event = record->type == RECORD_EVENT || record->type == RECORD_STALL;
        if (record->type == RECORD_SAMPLE)
            take_sample(input, record);
        else if (!is_event || take_event(input, record))
            break;
    }
    return result;
}

int input_read_all(struct input *input, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    struct stream_record record;
    int result;
    while ((result = input_next(input, &record, error)) > 0)
        if (record.type == RECORD_NOTE)
            input->say("note: %s", span_string(span_member(record.json, "message"), &text) ?: "");
    return result;
}

void input_done(struct input *input)
{
    profile_done(&input->profile);
    free(input->timeline);
    buffer_done(&input->session);
    reader_free(input->reader);
}
