/* A module is something that holds code: a mapped file, the vDSO, anonymous memory or the kernel.
 * The analysis thread creates modules, and they last for the run, so both threads may point to
 * them. Only `tables` and `names` change afterwards, and each belongs to one thread. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

enum module_kind {
    MODULE_FILE,
    MODULE_ANONYMOUS, /* addresses are absolute */
    MODULE_MISSING,   /* a file that could not be opened; addresses are offsets in it */
    MODULE_KERNEL,
};

/* libelf writes to the image that it reads, so each thread has its own private mapping. */
struct image {
    void *bytes;
    size_t size;
};

struct module {
    enum module_kind kind;
    uint32_t file; /* the capturer's id for it, or 0 */
    char *path;
    const char *name;
    struct image unwind_image;
    struct image name_image;
    struct unwind_tables *tables; /* the analysis thread's */
    struct module_names *names;   /* the publishing thread's */
};

extern struct module kernel_module;
/* For an address that no known mapping holds. */
extern struct module unknown_module;

/* Maps the announced file. FD stays the caller's. */
void module_add_file(uint32_t file, const char *path, int fd);
/* The module of an announced file, or null. */
struct module *module_of_file(uint32_t file);
/* The module for a mapping: its announced FILE if there is one, else what PATH stands for. */
struct module *module_of_mapping(uint32_t file, const char *path);

struct image image_map(int fd);
void image_unmap(struct image *image);
/* Null if IMAGE is not ELF. */
Elf *image_open(const struct image *image);
