#include "daemon/capturer/files/jit.h"

#include "daemon/capturer/files/creator.h"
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
    int dump; /* an O_PATH descriptor of its jitdump, or -1 */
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
    close_fd(&held->dump);
    table_remove(&jit->sites, held);
}

bool jit_sites_add(struct jit_sites *jit, pid_t pid, int proc)
{
    struct held_site *known = TABLE_FIND(&jit->sites, pid);
    struct held_site fresh = {.read_at = clock_now(), .dump = -1};
    if (proc < 0 || (known && fresh.read_at - known->read_at < REREAD_INTERVAL))
        return known && known->site.writes_map;
    AUTO_CLOSE int tmp = perf_map_site_read(proc, &fresh.site);
    fresh.tmp = share_folder(jit, &tmp);
    if (!fresh.tmp)
        return false;
    if (known && known->site.process.start_ticks == fresh.site.process.start_ticks)
        fresh.dump = take_fd(&known->dump);
    if (known || table_count(&jit->sites) >= JIT_SITES_MAX)
        forget(jit, known ?: table_first(&jit->sites));
    *TABLE_INSERT(&jit->sites, pid, struct held_site, NULL) = fresh;
    return fresh.site.writes_map;
}

enum lookup_status jit_sites_open_map(struct jit_sites *jit, pid_t pid, struct jit_process *process,
                                      char **path, int *fd)
{
    const struct held_site *held = TABLE_FIND(&jit->sites, pid);
    if (!held)
        return LOOKUP_UNKNOWN;
    *process = held->site.process;
    process->has_dump = held->dump >= 0;
    AUTO_IDENTITY struct saved_identity saved = {0};
    if (jit->capturer->setup.restricted &&
        identity_assume(&jit->capturer->setup.creator, &saved) < 0)
        return LOOKUP_FORBIDDEN;
    return perf_map_site_open(&held->site, held->tmp->fd, path, fd);
}

void jit_sites_add_dump(struct jit_sites *jit, pid_t pid, int proc, const struct root *root,
                        const struct mapped_file *mapped)
{
    jit_sites_add(jit, pid, proc);
    struct held_site *held = TABLE_FIND(&jit->sites, pid);
    if (!held)
        return;
    /* It is written to after it is mapped, which for any other file would be a reason to refuse it.
     */
    struct mapped_file growing = *mapped;
    growing.time = 0;
    close_fd(&held->dump);
    held->dump =
        locate_mapped_file((struct opener){creator_open, jit->capturer}, proc, root, &growing);
}

enum lookup_status jit_sites_open_dump(struct jit_sites *jit, pid_t pid, int *fd)
{
    const struct held_site *held = TABLE_FIND(&jit->sites, pid);
    *fd = held && held->dump >= 0 ? path_reopen(held->dump) : -1;
    return *fd < 0 ? LOOKUP_ABSENT : LOOKUP_FOUND;
}
