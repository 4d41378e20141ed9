#include "client/serve/tap.h"

#include "client/cli/terminal.h"

static const struct unit nanoseconds = {"ns", "nanoseconds", .is_duration = true};

static int begin(struct tap *tap, struct span session, struct error *error)
{
    struct span config = span_member(session, "config");
    struct span timer;
    struct span_cursor timers = span_enter(span_member(config, "timers"));
    if (!span_next_element(&timers, &timer))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "the session has no timer, so it has no CPU profile; add \"timers\" to "
                         "its configuration");
    tap->decoder = tap->decoder ?: decoder_new(DECODER_FORGET);
    tap->start = span_uint(span_member(session, "start"));
    tap->terms = (struct stretch_terms){{MEASURE_TIME, &nanoseconds, .is_time = true,
                                         .divisor = span_uint(span_member(timer, "period"))}};
    loss_read_session(&tap->terms.no_loss, session);
    origins_begin(&tap->origins, config);
    return 0;
}

static void let_go(struct tap *tap)
{
    scrapes_detach(tap->scrapes);
    origins_forget(&tap->origins);
}

static void take_sample(struct tap *tap, const struct stream_record *record)
{
    if (origins_are_full(&tap->origins))
        let_go(tap);
    uint64_t time = tap->start + record->time;
    AUTO_PROFILE struct profile scratch = {0};
    struct sample_key key = profile_read_sample(&scratch, record).key;
    bool is_of_cpu_time = key.measure->is_time && !key.off_cpu;
    key.thread = origins_find(&tap->origins, record->thread, time);
    key.measure = &tap->terms.cpu_time;
    key.queue = NULL;
    scrapes_add(tap->scrapes, record, time, is_of_cpu_time ? &key : NULL);
}

int tap_feed(struct tap *tap, struct span line, struct error *error)
{
    enum record_type type = record_type_of(line);
    if (type == RECORD_SESSION || type == RECORD_FORGET)
        let_go(tap);
    if (type == RECORD_SESSION && begin(tap, line, error) < 0)
        return error_code(error);
    if (type == RECORD_UNKNOWN && span_is(span_member(line, "type"), LINE_PROGRESS))
        scrapes_advance(tap->scrapes, tap->start + span_uint(span_member(line, "time")));
    bool is_unwanted = type == RECORD_EVENT || type == RECORD_STALL ||
                       (type == RECORD_SAMPLE && !scrapes_are_open(tap->scrapes));
    if (!tap->decoder || is_unwanted)
        return 0;

    struct stream_record record;
    if (decoder_feed(tap->decoder, line, &record, error) < 0)
        return error_code(error);
    if (type == RECORD_SAMPLE)
        take_sample(tap, &record);
    if (type == RECORD_LOST)
        scrapes_add(tap->scrapes, &record, tap->start + record.time, NULL);
    if (type == RECORD_NOTE)
        terminal_note(line);
    return 0;
}

void tap_done(struct tap *tap)
{
    origins_done(&tap->origins);
    decoder_free(TAKE(tap->decoder));
}
