/* The seam between the capturer and a source of samples. */
#pragma once

#include "daemon/capturer/capturer.h"

struct tracked_mapping;

struct backend {
    /* Finds out whether it can serve capturer.config. If not, another backend may still start. */
    int (*prepare)(struct error *error);
    /* Arms capturer.config. On failure the process exits, so nothing need be undone. */
    int (*start)(struct error *error);
    /* Changes to capturer.config. On failure it is called again with the old one. */
    int (*configure)(struct error *error);
    /* Sends what is due before a sync. The rest of these may be null. */
    void (*flush)(bool read_pended);
    void (*stop)(void);
    /* A target mapped a file, or anonymous code. The worker has been told. */
    void (*on_mapping)(const struct tracked_mapping *mapping);
    /* An untrusted message from the worker that the capturer itself does not know. */
    void (*on_message)(struct message *message);
};

extern const struct backend bpf_backend;
extern const struct backend perf_backend;
