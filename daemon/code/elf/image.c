#include "daemon/code/elf/image.h"

#include "proto/base/memory.h"

#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Process-wide: a signal's handler counts these, for each thread. */
static __thread volatile unsigned n_faults;

/* The read is tried again when this returns, and then finds a page of zeros. */
static void on_bus_error(int number, siginfo_t *info, void *context)
{
    void *page = (void *)((uintptr_t)info->si_addr & ~(page_size() - 1));
    n_faults++;
    if (info->si_code != BUS_ADRERR ||
        mmap(page, page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        signal(SIGBUS, SIG_DFL);
}

static struct image map(size_t size, int flags, int fd)
{
    void *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE | flags, fd, 0);
    return bytes == MAP_FAILED ? (struct image){0} : (struct image){bytes, size};
}

struct image image_map(int fd)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
    struct stat status;
    return fstat(fd, &status) < 0 ? (struct image){0} : map(status.st_size, 0, fd);
}

struct image image_copy(const void *bytes, size_t size)
{
    struct image image = map(size, MAP_ANONYMOUS, -1);
    if (image.bytes)
        memcpy(image.bytes, bytes, size);
    return image;
}

void image_unmap(struct image *image)
{
    if (image->bytes)
        munmap(image->bytes, image->size);
    *image = (struct image){0};
}

Elf *image_open(const struct image *image)
{
    Elf *elf = image->bytes ? elf_memory(image->bytes, image->size) : NULL;
    if (elf && elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

unsigned image_count_faults(void)
{
    return n_faults;
}
