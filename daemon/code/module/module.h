/* A module is something that holds code: a mapped file, the vDSO, a process's generated code or
 * the kernel. Both threads may point to one.
 *
 * The analysis thread creates a module, and retires it when no mapping or call chain uses it any
 * more. Word of that follows the last record that mentions it down the stream, and the publishing
 * thread then takes it over. */
#pragma once

#include "daemon/code/elf/image.h"
#include "daemon/code/elf/tables.h"
#include "daemon/code/module/runtime.h"
#include "proto/base/table.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Past this many paths that could not be opened, further ones count as unknown code. */
#define MODULES_MISSING_MAX 4096
/* Of a library inside an archive, which is copied. */
#define MODULE_MEMBER_BYTES_MAX (64 * MIB)

enum module_kind {
    MODULE_FILE,
    MODULE_ANONYMOUS, /* addresses are absolute */
    MODULE_MISSING,   /* a file that could not be opened; addresses are offsets in it */
    MODULE_KERNEL,
    MODULE_GAP,      /* stands for frames that are not known */
    MODULE_LANGUAGE, /* see lexicon.h */
};

struct module {
    enum module_kind kind;
    uint32_t file; /* the capturer's id for it, or 0 */
    uint32_t pid;  /* of the process that generated this code, or 0 */
    enum language language;
    char *path;
    const char *name;
    atomic_bool ended;     /* that process has exited, or called exec */
    atomic_bool rewritten; /* the file changed under the images, so they must not be read */

    /* The analysis thread's. */
    struct modules *owner;
    uint32_t serial; /* never used again, unlike the module's address */
    uint32_t n_users;
    struct unwind_tables tables;
    bool has_tables;
    struct runtime_binding runtime; /* set with the tables */
    struct table frames; /* these two are a lexicon's, and last until the module is forgotten */
    struct table texts;
    STAILQ_ENTRY(module) retired;

    /* The publishing thread's. */
    uint32_t n_holders;
    struct image name_image;
    struct module_names *names;
};

STAILQ_HEAD(module_queue, module);

/* The analysis thread's. */
struct modules {
    const struct runtime *const *runtimes;
    struct module kernel;
    struct module unknown; /* for an address that no known mapping holds */
    struct module gap;
    struct table by_file;
    struct table by_path;
    struct table language_names;
    uint32_t last_serial;
    struct module_queue retired;
};

void modules_init(struct modules *modules, const struct runtime *const *runtimes);

/* Maps the announced file. FD stays the caller's. */
void module_add_file(struct modules *modules, uint32_t file, const char *path, int fd);
void module_forget_file(struct modules *modules, uint32_t file);
/* The module of an announced file, or null. */
struct module *module_of_file(struct modules *modules, uint32_t file);
/* The module for a mapping: its announced FILE if there is one, else what PATH stands for. Null
 * if the mapping holds generated code. */
struct module *module_of_mapping(struct modules *modules, uint32_t file, const char *path);
/* ARCHIVE is a file that is not ELF. Returns a module for the ELF file inside it that has code at
 * *OFFSET, and makes that an offset in the latter; or else returns ARCHIVE. */
struct module *module_of_member(struct modules *modules, struct module *archive, uint64_t *offset);
/* The caller is the first user of these two. */
struct module *module_new_generated(struct modules *modules, uint32_t pid);
struct module *module_new_language(struct modules *modules, enum language language);
struct module *module_use(struct module *module);
void module_unuse(struct module *module);
/* Empty if it is no file, or has been rewritten. */
struct unwind_tables *tables_of(struct module *module);

/* Whether it is the file of a runtime for LANGUAGE. */
static inline bool module_runs(const struct module *module, enum language language)
{
    return module->runtime.hooks && module->runtime.hooks->language == language;
}

void module_mark_rewritten(struct module *module);
/* The one that was retired longest ago, or null. */
struct module *modules_take_retired(struct modules *modules);

/* The publishing thread's side. It holds each module once from the start, until it is retired. */

/* Frees what is needed only for naming, once it has retired. */
void module_drop_contents(struct module *module);
/* Keeps the structure and its strings, though not those contents, past retirement. */
void module_hold(struct module *module);
void module_release(struct module *module);
