/* Loads and attaches the BPF programs that a session needs, and no others. Nothing is pinned, so
 * they all go with this process. */
#pragma once

#include "daemon/capturer/capturer.h"
#include "daemon/capturer/kernel/types.h"
#include "daemon/ipc/settings.h"
#include "proto/base/buffer.h"

/* The skeleton declares the kernel side's globals, so it needs their types. */
#include "daemon/ipc/kdebug.h"
#include "daemon/ipc/sampling.h"
#include "daemon/ipc/stall.h"

/* Instrumenting this long generated function would take gcc most of a minute. */
struct kperf_bpf;
static inline int kperf_bpf__create_skeleton(struct kperf_bpf *object)
    __attribute__((no_sanitize("address", "undefined")));

#include "kperf.skel.h"

struct programs {
    struct capturer *capturer;
    struct table by_name;
    struct kernel_types types; /* open while programs are loaded */
    struct kperf_bpf **objects;
    size_t n_objects, objects_capacity;
};

/* A round of configuration: programs_begin(), any programs_want(), programs_load(), then
 * programs_attach(). A program that a later round adds shares the maps of the first. */
void programs_begin(struct programs *programs);
void programs_want(struct programs *programs, const char *name);
/* If the kernel lacks its tracepoint, the session goes on with a note that ends in LOSS_WITHOUT. */
void programs_want_if_possible(struct programs *programs, const char *name,
                               const char *loss_without);
/* This session pends user samplers, so it needs the return hook. */
void programs_want_pending(struct programs *programs);
bool programs_is_wanted(struct programs *programs, const char *name);
int programs_load(struct programs *programs, struct error *error);
/* Attaches the wanted programs whose section names their tracepoint, in the order wanted. */
int programs_attach(struct programs *programs, struct error *error);
/* Detaches those that the latest round did not want. */
void programs_detach_unwanted(struct programs *programs);

struct bpf_program *programs_find(struct programs *programs, const char *name);
/* Runs an iterator program over all tasks. OUTPUT may be null. */
int programs_iterate(struct programs *programs, const char *name, struct buffer *output,
                     struct error *error);
