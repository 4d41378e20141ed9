/* Answers `profile.get`, as `report` would from a recording of the same records. */
#include "daemon/host/budget.h"
#include "daemon/worker/publish/publisher.h"
#include "proto/query/answer/request.h"
#include "proto/query/stream/namesakes.h"
#include "proto/wire/protocol.h"

#include <sys/param.h>

/* A frame's names are copied to label it and to merge it, and may all be in the answer. */
#define FRAME_COPIES 4
/* Around a tree's nodes, each of which is two levels deeper than its parent. */
#define TREE_DEPTH_MAX (PROTOCOL_ANSWER_DEPTH_MAX / 2 - 4)

struct query {
    json_object *parameters;
    struct question question;
    struct selection selection;
    struct sieve sieve;
    struct store chosen;
    struct answer answer;
    struct buffer warnings;
};

static void query_done(struct query *query)
{
    buffer_done(&query->warnings);
    answer_done(&query->answer);
    store_done(&query->chosen);
    sieve_done(&query->sieve);
    selection_done(&query->selection);
    json_object_put(query->parameters);
}

static int check_room(struct publisher *publisher, struct error *error)
{
    const struct dictionary *dictionary = publisher->recent.dictionary;
    if (!outputs_have_answer_room(&publisher->outputs))
        return error_set(error, ERROR_BUSY,
                         "too many answers of this session are unread; read them, and try again");
    if (dictionary && !budget_has_room(FRAME_COPIES * dictionary->frame_bytes))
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

static int parse(struct query *query, const char *text, struct error *error)
{
    struct filter filter;
    if (tree_parse(text, strlen(text), TREE_STRICT, &query->parameters, error) < 0 ||
        request_parse(query->parameters, &query->question, &filter, error) < 0)
        return error_code(error);
    query->sieve.choice = filter.frames;
    query->chosen.wants = question_wants(&query->question);
    return selection_init(&query->selection, &filter, error) < 0 ? error_prefix(error, "filter")
                                                                 : 0;
}

static uint64_t counted_since(const struct recent *recent, const struct query *query)
{
    const struct filter *filter = &query->selection.filter;
    uint64_t since = filter_needs_times(filter) ? recent->timeline_since : recent->profile_since;
    if (query->chosen.wants.no_samples)
        since = query->chosen.wants.events ? recent->events_since : recent->stalls_since;
    return filter->during ? MAX(since, recent->events_since) : since;
}

/* The range is the part of the run that is still counted. */
static int place_window(const struct publisher *publisher, struct query *query, struct error *error)
{
    struct coverage coverage = {publisher->outputs.chronology};
    coverage.chronology.first = counted_since(&publisher->recent, query);
    return selection_settle(&query->selection, &coverage, error) < 0 ? error_prefix(error, "filter")
                                                                     : 0;
}

static int compute(const struct recent *recent, struct query *query, struct error *error)
{
    const struct filter *filter = &query->selection.filter;
    const struct store *store = &recent->store;
    if (filter_chooses(filter) || filter->frames.shown != FRAMES_ALL ||
        filter->frames.hides_inlined) {
        store_select(store, &query->selection, &query->sieve, &query->chosen);
        selection_explain(&query->selection, &query->warnings);
        store = &query->chosen;
    }
    if (selection_check(&query->selection, error) < 0 ||
        answer_compute(&query->answer, &query->question, store, filter, error) < 0)
        return error_code(error);
    if (query->answer.outline.depth_max >= TREE_DEPTH_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "this tree is over %d calls deep; lower \"limit\" to that",
                         TREE_DEPTH_MAX);
    return 0;
}

static int answer(const struct publisher *publisher, const char *parameters, struct buffer *out,
                  struct error *error)
{
    const struct recent *recent = &publisher->recent;
    CLEANUP(query_done) struct query query = {0};
    if (parse(&query, parameters, error) < 0 || place_window(publisher, &query, error) < 0 ||
        compute(recent, &query, error) < 0)
        return error_code(error);
    json_open(out, NULL, '{');
    json_open(out, "result", '{');
    answer_put(out, &query.answer, &query.warnings);
    json_put_uint(out, "since", counted_since(recent, &query));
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
    struct publisher *publisher = user;
    struct error error;
    int result = check_room(publisher, &error);
    if (result == 0) {
        CLEANUP(namesakes_done) struct namesakes namesakes = {0};
        label_frames(publisher->recent.dictionary, &namesakes);
        result = answer(publisher, text, &output->filling, &error);
        label_frames(publisher->recent.dictionary, NULL);
    }
    if (result < 0)
        output_fail(output, &error);
    output->closing = true;
}

const struct observer profile_observer = {.serves = OUTPUT_PROFILE, .on_request = on_request};
