#include "daemon/capturer/files/jit.h"

#include "daemon/host/identity.h"
#include "daemon/host/perf_map_site.h"
#include "proto/base/duration.h"
#include "proto/base/table.h"

#include <sys/stat.h>

/* Some runtimes map code thousands of times a second. */
#define REREAD_INTERVAL (200 * MILLISECOND)

struct folder {
    int fd;
    size_t n_references;
};

struct held_site {
    struct perf_map_site site;
    struct folder *tmp;
    uint64_t read_at;
};

static struct folder *share_folder(struct jit_sites *jit, int *fd)
{
    struct stat status;
    if (*fd < 0 || fstat(*fd, &status) < 0)
        return NULL;
    uint64_t key[] = {status.st_dev, status.st_ino};
    struct folder *folder = TABLE_INSERT(&jit->folders, key, struct folder, NULL);
    if (folder->n_references++ == 0)
        folder->fd = take_fd(fd);
    return folder;
}

static void forget(struct jit_sites *jit, struct held_site *held)
{
    if (--held->tmp->n_references == 0) {
        close(held->tmp->fd);
        table_remove(&jit->folders, held->tmp);
    }
    table_remove(&jit->sites, held);
}

void jit_sites_add(struct jit_sites *jit, pid_t pid, int proc)
{
    struct held_site *known = TABLE_FIND(&jit->sites, pid);
    struct held_site fresh = {.read_at = clock_now()};
    if (proc < 0 || (known && fresh.read_at - known->read_at < REREAD_INTERVAL))
        return;
    AUTO_CLOSE int tmp = perf_map_site_read(proc, &fresh.site);
    fresh.tmp = share_folder(jit, &tmp);
    if (!fresh.tmp)
        return;
    if (known || table_count(&jit->sites) >= JIT_SITES_MAX)
        forget(jit, known ?: table_first(&jit->sites));
    *TABLE_INSERT(&jit->sites, pid, struct held_site, NULL) = fresh;
}

enum lookup_status jit_sites_open_map(struct jit_sites *jit, pid_t pid, struct jit_process *process,
                                      char **path, int *fd)
{
    const struct held_site *held = TABLE_FIND(&jit->sites, pid);
    if (!held)
        return LOOKUP_UNKNOWN;
    *process = held->site.process;
    AUTO_IDENTITY struct saved_identity saved = {0};
    if (jit->capturer->setup.restricted &&
        identity_assume(&jit->capturer->setup.creator, &saved) < 0)
        return LOOKUP_FORBIDDEN;
    return perf_map_site_open(&held->site, held->tmp->fd, path, fd);
}
