/* Source lines and inlined calls, from DWARF. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "daemon/code/elf/symbols.h"
#include "daemon/code/module/module.h"
#include "daemon/code/name/naming.h"

bool source_is_in(Elf *elf);
/* ALTERNATE is the file that dwz moved shared parts to, or null. Nothing is read yet. MODULE and
 * its SYMBOLS must last. */
struct source *source_new(struct naming *naming, Elf *elf, Elf *alternate,
                          const struct module *module, const struct symbols *symbols);
void source_free(struct source *source);
/* Fills PLACES, innermost call first, and returns how many. The last is the real function. SOURCE
 * may be null. */
size_t source_find(struct source *source, uint64_t address,
                   struct source_place places[INLINE_DEPTH_MAX + 1]);

struct inlined_visitor {
    /* A quick test of a function's bare name. */
    bool (*may_want)(void *user, const char *name);
    void (*visit)(void *user, const struct declared *function, uint64_t entry);
    void *user;
};

/* Visits the inlined calls in all units. Returns false if DEADLINE came first. SOURCE may be null.
 */
bool source_visit_inlined(struct source *source, const struct inlined_visitor *visitor,
                          uint64_t deadline);

/* Whether all its units can be read. */
bool source_check(struct source *source);
/* Whether a unit covers ADDRESS. */
bool source_covers(struct source *source, uint64_t address);
/* Frees what has been read; the next search reads it again. */
void source_sleep(struct source *source);
