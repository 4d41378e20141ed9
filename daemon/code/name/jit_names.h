/* The names of one process's generated code. It follows the process's jitdump, and its perf map as
 * that grows, is rewritten, or appears only at exit, and says which flag is missing if there is
 * none. */
#pragma once

#include "daemon/code/module/module.h"
#include "daemon/code/name/jit_dump.h"
#include "daemon/code/name/naming.h"
#include "daemon/code/name/perf_map.h"

/* For the maps of all processes together, and for what is read from one at a time. */
#define JIT_NAMES_BYTES_MAX (24 * MIB)
#define JIT_UNREAD_BYTES_MAX (128 * MIB)
#define JIT_DUMP_UNREAD_BYTES_MAX (1024 * MIB)
#define JIT_TAIL_SIZE 64

struct jit_names {
    struct naming *naming;
    const struct module *module;
    struct perf_map map;
    struct jit_dump dump;
    struct jit_process process; /* zero until the capturer has described it */
    enum lookup_status status;
    size_t offset;            /* of the first line that has not been read */
    char tail[JIT_TAIL_SIZE]; /* what came before that, which shows whether the file is the same */
    uint64_t created_at;
    uint64_t read_at;
    uint64_t changed_at;
    bool has_news;
    bool has_missed;  /* an address had no name */
    bool wants_hints; /* no runtime has accounted for some address */
    bool is_asleep;
    bool is_final; /* the process has ended, and all that it wrote has been read */
};

struct jit_names *jit_names_new(struct naming *naming, const struct module *module);
void jit_names_free(struct jit_names *names);
/* As perf_map_find(), having read what is new. */
const char *jit_names_find(struct jit_names *names, uint64_t address, uint64_t *start);
/* Reads what is new if it is time to, or this is the LAST call. Returns whether the names have
 * changed since the call before. */
bool jit_names_update(struct jit_names *names, bool last);

/* Whether the maps take so much memory that idle ones should sleep. */
bool jit_names_are_crowded(struct naming *naming);
/* Frees the names; they are read again when one is needed. */
void jit_names_sleep(struct jit_names *names);
