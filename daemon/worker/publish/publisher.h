/* The publishing thread: takes records from the handoff, names them, and gives them to each output
 * and observer. It also serves the daemon's requests. */
#pragma once

#include "daemon/worker/publish/output.h"
#include "daemon/worker/worker.h"

/* The configuration that the run started with, and the dictionary that new records go to. */
extern const struct config *publisher_config;
extern struct dictionary *publisher_dictionary;

/* Returns when the daemon closes the control channel. */
void publisher_run(const struct config *config);

/* Something that keeps its own view of the stream. Any hook may be null. */
struct observer {
    /* ENTRY lasts for the call; take a reference to keep its dictionary. */
    void (*on_entry)(const struct entry *entry);
    /* After each batch, and at least ten times a second until the stream ends. */
    void (*on_tick)(void);
    /* There are no more entries, and the summaries are about to be written. */
    void (*on_finish)(void);
    /* Returns whether it has taken the request, and so the care of OUTPUT. */
    bool (*on_request)(const struct output_request *request, struct output *output);
};

extern const struct observer flight_observer;
extern const struct observer latency_observer;
extern const struct observer profile_observer;
extern const struct observer late_names_observer;
