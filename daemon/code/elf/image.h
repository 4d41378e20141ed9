/* A target's file, mapped into the worker. libelf writes to the image that it reads, so each
 * thread has its own private mapping. */
#pragma once

#include <libelf.h>

struct image {
    void *bytes;
    size_t size;
};

/* The image is empty if FD cannot be mapped. If the file is cut short later, the rest reads as
 * zeros. FD stays the caller's. */
struct image image_map(int fd);
struct image image_copy(const void *bytes, size_t size);
void image_unmap(struct image *image);
/* Null if IMAGE is not ELF. */
Elf *image_open(const struct image *image);
/* How often the calling thread has read past the end of a file that was cut short. */
unsigned image_count_faults(void);
