/* How the capturer, which parses no file, asks the worker where a probe is. */
#pragma once

#include "daemon/ipc/kdebug.h"
#include "daemon/ipc/messages.h"

#include <limits.h>

enum {
    /* With the socket for the answers, so that the capturer can wait for them alone. The lookups of
     * a question's debug files go over it too. */
    MESSAGE_PROBE_SOCKET = MESSAGE_KDEBUG_BASE,
    MESSAGE_PROBE_QUERY,  /* struct probe_query, with the file */
    MESSAGE_PROBE_ANSWER, /* struct probe_answer, cut after its last place */
};

#define PROBE_PLACES_MAX 512

enum probe_question {
    QUESTION_ENTRY,  /* of a function; the name is its symbol or its label */
    QUESTION_RETURN, /* the same, and the places where its calls end */
    QUESTION_USDT,   /* the name is PROVIDER:NAME */
    QUESTION_MARKER, /* the probes of <kperf/kdebug.h>; none is no error */
};

struct probe_query {
    uint32_t ticket;
    uint32_t question;
    char path[PATH_MAX]; /* of the file, with no symbolic link */
    char name[];
};

struct probe_place {
    uint64_t offset; /* these two are in the file */
    uint64_t semaphore;
    uint64_t role;
    struct probe_argument arguments[EVENT_ARGUMENTS];
};

struct probe_answer {
    uint32_t ticket;
    uint32_t word_size;
    uint32_t convention;
    uint32_t n_places;
    struct error error; /* of kind ERROR_NONE on success */
    struct probe_place places[PROBE_PLACES_MAX];
};
