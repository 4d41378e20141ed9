/* The seam for a language's runtime, which knows of frames that no unwind table or symbol does.
 * Each has a folder in daemon/code/runtime, and a line in runtimes.c there. */
#pragma once

#include "daemon/arch/argument.h"
#include "daemon/code/notes.h"

#include <libelf.h>

#define INLINE_DEPTH_MAX 32

struct cursor;
struct location;
struct mapping;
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

/* Any hook may be null. A STATE is what detect() or attach() returned, and release() frees. */
struct runtime {
    /* What it knows of a file, which may point into ELF; null for a file that is not its own.
     * Each of the worker's threads asks for itself, and only one has NOTES. */
    void *(*detect)(Elf *elf, const char *path, struct notes *notes);
    /* Process PID has mapped such a file. The result is for code and frames that are in no file.
     * They get a module of their own, whose state both threads use. */
    void *(*attach)(void *file_state, uint32_t pid, const struct mapping *mapping);
    void (*release)(void *state);

    /* How to step the frame at ADDRESS in its file; false to leave it to the unwind tables. */
    bool (*find_rule)(void *state, uint64_t address, struct rule *rule);
    /* Takes the step for a rule of a kind from RULE_RUNTIME on. */
    enum step (*step)(struct cursor *cursor, const struct rule *rule);
    /* Tries a frame in the generated code of a process that it is attached to. It may put one of
     * its own module's addresses in place of LOCATION. STEP_NO_INFO leaves the frame to the
     * unwinder. */
    enum step (*step_generated)(void *state, struct cursor *cursor, struct location *location);

    /* Sees every finished walk, and may add the frames that its kernel side copied. */
    void (*splice)(struct walk *walk);

    /* The function at one of its module's addresses, and its START; null if it knows none. */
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
void runtime_unbind(struct runtime_binding *binding);
/* The hooks of those names, or nothing. */
const char *runtime_find_function(struct runtime_binding binding, uint64_t address,
                                  uint64_t *start);
size_t runtime_find_places(struct runtime_binding binding, uint64_t address,
                           struct source_place *places);
