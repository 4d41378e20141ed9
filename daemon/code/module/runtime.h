/* The seam for a language's runtime, which knows of frames that no unwind table or symbol does.
 * Each has a folder in daemon/code/runtime, and a line in runtimes.c there. */
#pragma once

#include "daemon/arch/argument.h"
#include "daemon/code/notes.h"
#include "daemon/ipc/runtimes.h"

#include <libelf.h>

#define INLINE_DEPTH_MAX 32

struct cursor;
struct remote;
struct rule;
struct symbols;
struct walk;

enum step {
    STEP_DONE,
    STEP_ROOT,
    STEP_NO_MEMORY,
    STEP_NO_INFO,
};

/* Which function some code belongs to. Any of its strings may be null. */
struct declared {
    const char *name;       /* mangled, where DWARF has that form */
    const char *suffix;     /* null to take it from the mangled name */
    const char *defined_in; /* as in a stream's frame */
    bool is_spelled;        /* NAME is the programmer's, and better than a symbol */
};

/* Its strings last until the next search. Any of them may be null. */
struct source_place {
    struct declared function;
    const char *folder; /* what a relative file is relative to */
    const char *file;
    uint32_t line;
};

/* What the file of a runtime that has a language says of itself. */
struct runtime_facts {
    char title[48];   /* "CPython 3.11" */
    uint8_t is_known; /* or else it has only native frames */
    uint8_t needs_kernel;
    uint8_t needs_reader;
    struct kernel_runtime kernel;
};

/* Any hook may be null. A STATE is what detect() or attach() returned. */
struct runtime {
    /* With one, the state of its file starts with struct runtime_facts, and that file's code is
     * machinery. */
    enum language language;
    const char *known_versions; /* for messages */

    /* What it knows of a file, which may point into ELF; null for a file that is not its own.
     * Each of the worker's threads asks for itself, and only one has NOTES. */
    void *(*detect)(Elf *elf, const char *path, struct notes *notes);
    void (*release)(void *state);
    /* A process has mapped a known file of its language, at BIAS. The result must not point into
     * FILE_STATE. REMOTE is null unless it needs a reader. */
    void *(*attach)(void *file_state, uint64_t bias, struct remote *remote);
    void (*detach)(void *state);

    /* How to step the frame at ADDRESS in its file; false to leave it to the unwind tables. */
    bool (*find_rule)(void *state, uint64_t address, struct rule *rule);
    /* Takes the step for a rule of a kind from RULE_RUNTIME on. */
    enum step (*step)(struct cursor *cursor, const struct rule *rule);
    /* Tries the walk's latest frame, which is in the generated code of a process that it is
     * attached to. If it names the frame, the step is its own to take; if not, the result is
     * ignored. */
    enum step (*step_generated)(void *state, struct walk *walk, struct cursor *cursor);

    /* Sees each finished walk, and may add the frames that its kernel side copied. With a language
     * it sees only the processes that it is attached to; without one, STATE is null. */
    void (*splice)(void *state, struct walk *walk);

    /* The function at one of its file's addresses, and its START; null if it knows none. */
    const char *(*find_function)(void *state, uint64_t address, uint64_t *start);
    /* Fills PLACES, innermost call first, and returns how many. */
    size_t (*find_places)(void *state, uint64_t address, struct source_place *places);

    /* Adds the functions of its file, for a probe to find by name. */
    void (*list_functions)(void *state, struct symbols *symbols);
    /* How a probe finds the arguments of FUNCTION, in any file. */
    enum calling_convention (*convention_of)(Elf *elf, const char *function);
};

/* A runtime with its state for one module. Both are null if none has claimed it. */
struct runtime_binding {
    const struct runtime *hooks;
    void *state;
};

/* RUNTIMES ends in null. ELF may be null. */
struct runtime_binding runtime_detect(const struct runtime *const *runtimes, Elf *elf,
                                      const char *path, struct notes *notes);
/* Null unless it has a language. */
const struct runtime_facts *runtime_facts(struct runtime_binding binding);
void runtime_unbind(struct runtime_binding *binding);
/* The hooks of those names, or nothing. */
const char *runtime_find_function(struct runtime_binding binding, uint64_t address,
                                  uint64_t *start);
size_t runtime_find_places(struct runtime_binding binding, uint64_t address,
                           struct source_place *places);
