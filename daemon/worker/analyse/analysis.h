/* What the analysers share. An analyser turns some kinds of raw record into records of the stream.
 */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/worker/analyse/state.h"
#include "daemon/worker/join/join.h"
#include "proto/config/config.h"

#include <poll.h>

struct analysis {
    int capturer;          /* the channel to it */
    struct config *config; /* the one in force */
    struct modules modules;
    struct tracker tracker;
    struct join join;
    struct outbox outbox;
    struct samplers samplers;
    uint64_t latest_reader_at; /* when the latest process came that needs a reader */
    struct table probe_names;  /* by event id */
    struct table descriptors;  /* see descriptors.h */
};

/* Whether a message to the capturer would go at once. It may itself be waiting to send. */
static inline bool analysis_may_send(const struct analysis *analysis)
{
    struct pollfd channel = {.fd = analysis->capturer, .events = POLLOUT};
    return TEMP_FAILURE_RETRY(poll(&channel, 1, 0)) > 0;
}

/* The probe, counter or breakpoint with this id, as the configuration names it; null if none. */
static inline const char *analysis_probe_name(const struct analysis *analysis, uint32_t debugid)
{
    uint32_t id = debugid & DEBUGID_EVENT_MASK;
    char **name = TABLE_FIND(&analysis->probe_names, id);
    return name ? *name : NULL;
}

/* Any hook may be null. Each gets the analyser's own state, of SIZE bytes, which starts zeroed but
 * for its first member, a pointer to the analysis. With no SIZE it gets the analysis itself. */
struct analyser {
    size_t size;
    /* Sees every raw record but captures, in order, before the tracker does. */
    void (*on_record)(void *state, const struct raw_header *record, size_t size);
    /* Every record up to TIME has been seen. TIME is UINT64_MAX at the end. */
    void (*on_watermark)(void *state, uint64_t time);
    /* A raw record from the capturer, or a message that the thread does not know, as soon as it
     * arrives. */
    void (*on_message)(void *state, struct message *message);
};
