/* A module is something that holds code: a mapped file, the vDSO, a process's generated code or
 * the kernel. Both threads may point to one.
 *
 * The analysis thread creates a module, and retires it when nothing uses it any more. The
 * publishing thread takes it over once every record that could mention it has been published. */
#pragma once

#include "daemon/code/elf/image.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Past this many paths that could not be opened, further ones count as unknown code. */
#define MODULES_MISSING_MAX 4096

enum module_kind {
    MODULE_FILE,
    MODULE_ANONYMOUS, /* addresses are absolute */
    MODULE_MISSING,   /* a file that could not be opened; addresses are offsets in it */
    MODULE_KERNEL,
};

struct module {
    enum module_kind kind;
    uint32_t file; /* the capturer's id for it, or 0 */
    uint32_t pid;  /* of the process that generated this code, or 0 */
    char *path;
    const char *name;
    atomic_bool ended;     /* that process has exited, or called exec */
    atomic_bool rewritten; /* the file changed under the images, so they must not be read */

    /* The analysis thread's. */
    uint32_t serial; /* never used again, unlike the module's address */
    uint32_t n_users;
    bool seen; /* an address was looked up in it, so a record may mention it */
    struct image unwind_image;
    struct unwind_tables *tables;
    uint64_t retired_at;
    STAILQ_ENTRY(module) retired;

    /* The publishing thread's. */
    uint32_t n_holders;
    struct image name_image;
    struct module_names *names;
};

extern struct module kernel_module;
/* For an address that no known mapping holds. */
extern struct module unknown_module;

/* The analysis thread's side. */

/* Maps the announced file. FD stays the caller's. */
void module_add_file(uint32_t file, const char *path, int fd);
void module_forget_file(uint32_t file);
/* The module of an announced file, or null. */
struct module *module_of_file(uint32_t file);
/* The module for a mapping: its announced FILE if there is one, else what PATH stands for. Null
 * if the mapping holds generated code. */
struct module *module_of_mapping(uint32_t file, const char *path);
/* The caller is its first user. */
struct module *module_new_generated(uint32_t pid);
struct module *module_use(struct module *module);
void module_unuse(struct module *module);

/* The publishing thread's side. */

/* A retired module that no record later than PUBLISHED, a time in the stream, mentions; or null.
 * The caller frees its names and unmaps its name_image, and then releases it. */
struct module *module_take_retired(uint64_t published);
/* Keeps the structure and its strings, though not its images, past retirement. */
void module_hold(struct module *module);
void module_release(struct module *module);
