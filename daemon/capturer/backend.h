/* The seam between the capturer and a source of samples. */
#pragma once

#include "daemon/capturer/capturer.h"

struct runtime_notice;
struct tracked_mapping;

/* Each hook gets its state, which state_new() makes from the capturer and SIZE. */
struct backend {
    size_t size;
    /* Finds out whether it can serve capturer->config. If not, another backend may still start. */
    int (*prepare)(void *state, struct error *error);
    /* Arms capturer->config. On failure the process exits, so nothing need be undone. */
    int (*start)(void *state, struct error *error);
    /* Changes to capturer->config. On failure it is called again with the old one. */
    int (*configure)(void *state, struct error *error);
    /* Sends what is due before a sync. The rest of these may be null. */
    void (*flush)(void *state, bool read_pended);
    void (*stop)(void *state);
    /* A target mapped a file, or anonymous code. The worker has been told. */
    void (*on_mapping)(void *state, const struct tracked_mapping *mapping);
    /* A target runs a language whose frames have to be copied with the stack. */
    void (*on_runtime)(void *state, const struct runtime_notice *notice);
    void (*on_process_exit)(void *state, pid_t pid);
    /* An untrusted message from the worker that the capturer itself does not know. */
    void (*on_message)(void *state, struct message *message);
};

extern const struct backend bpf_backend;
extern const struct backend perf_backend;
