#include "daemon/capturer/files/open.h"

#include "daemon/capturer/feed.h"
#include "daemon/capturer/files/creator.h"
#include "daemon/host/root.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/table.h"

#include <string.h>

struct inode_key {
    uint64_t device;
    uint64_t inode;
};

/* A file that is overwritten keeps its inode, and a new one may get that of an old one. */
struct file_version {
    int64_t size;
    struct timespec modified;
    struct timespec changed;
};

struct known_file {
    uint32_t id;
    struct file_origin origin;
    struct inode_key key;
    struct file_version version;
    bool is_snapshot;
    size_t n_users;
    uint64_t idle_since;
    TAILQ_ENTRY(known_file) idle;
};

static void tell_worker(struct files *files, uint16_t kind, uint64_t time, uint32_t id)
{
    struct raw_file raw = {.header = feed_header(kind, time, 0, 0), .file = id};
    feed_record(files->capturer, &raw, sizeof(raw), NULL);
}

static uint32_t hand_over(struct files *files, int fd, const char *path)
{
    uint32_t id = ++files->last_id;
    feed_send(files->capturer, MESSAGE_FILE, &id, sizeof(id), path, fd);
    return id;
}

static void become_idle(struct files *files, struct known_file *file)
{
    file->idle_since = clock_now();
    TAILQ_INSERT_TAIL(&files->idle, file, idle);
    files->n_idle++;
}

/* A process that still runs the file shows that only its times were set. */
static bool was_overwritten(const struct known_file *file, const struct file_version *now)
{
    bool modified = memcmp(&file->version.modified, &now->modified, sizeof(now->modified)) != 0;
    return !file->is_snapshot &&
           (file->version.size != now->size || (modified && file->n_users == 0));
}

/* A process may change its root without an exec, as by chroot() or setns(). */
static struct root *root_for_origin(struct files *files, int proc, struct root *root,
                                    const char *path)
{
    AUTO_CLOSE int fd = root_resolve(root, path);
    return (fd < 0 ? root_of_process(files->capturer->roots, proc) : NULL) ?: root_ref(root);
}

static struct known_file *add_file(struct files *files, int path_fd, const struct stat *status,
                                   const char *path)
{
    AUTO_CLOSE int fd = path_reopen(path_fd);
    if (fd < 0)
        return NULL;
    AUTO_CLOSE int snapshot = snapshot_of_file(&files->snapshots, fd, status);
    if (snapshot == -ESTALE)
        return NULL;
    uint32_t id = hand_over(files, snapshot >= 0 ? snapshot : fd, path);
    struct known_file *file = TABLE_INSERT(&files->by_id, id, struct known_file, NULL);
    file->id = id;
    file->is_snapshot = snapshot >= 0;
    become_idle(files, file);
    return file;
}

uint32_t files_announce(struct files *files, int proc, struct root *root,
                        const struct mapped_file *mapped)
{
    struct stat status;
    AUTO_CLOSE int path_fd =
        mapped->inode != 0
            ? locate_mapped_file((struct opener){creator_open, files->capturer}, proc, root, mapped)
            : -1;
    if (path_fd < 0 || fstat(path_fd, &status) < 0)
        return 0;
    struct inode_key key = {status.st_dev, status.st_ino};
    struct file_version version = {status.st_size, status.st_mtim, status.st_ctim};
    struct known_file **latest = TABLE_FIND(&files->latest_by_inode, key);
    if (latest && memcmp(&(*latest)->version, &version, sizeof(version)) == 0)
        return (*latest)->id;
    if (latest && was_overwritten(*latest, &version))
        tell_worker(files, RAW_FILE_REWRITTEN, 0, (*latest)->id);

    struct known_file *file = add_file(files, path_fd, &status, mapped->path);
    if (!file)
        return 0;
    file->origin = (struct file_origin){root_for_origin(files, proc, root, mapped->path),
                                        xstrdup(mapped->path)};
    file->key = key;
    file->version = version;
    *TABLE_INSERT(&files->latest_by_inode, key, struct known_file *, NULL) = file;
    return file->id;
}

uint32_t files_announce_vdso(struct files *files, int proc, const struct mapped_file *mapped)
{
    AUTO_CLOSE int fd =
        files->vdso_id == 0 ? snapshot_of_memory(proc, mapped->start, mapped->end) : -1;
    if (fd >= 0)
        files->vdso_id = hand_over(files, fd, mapped->path);
    return files->vdso_id;
}

const struct file_origin *files_origin(struct files *files, uint32_t id)
{
    const struct known_file *file = TABLE_FIND(&files->by_id, id);
    return file ? &file->origin : NULL;
}

bool files_any_in_use(struct files *files, bool (*matches)(const char *path))
{
    TABLE_FOREACH (struct known_file, file, &files->by_id)
        if (file->n_users > 0 && matches(file->origin.path))
            return true;
    return false;
}

void files_use(struct files *files, uint32_t id)
{
    struct known_file *file = TABLE_FIND(&files->by_id, id);
    if (!file || file->n_users++ > 0)
        return;
    TAILQ_REMOVE(&files->idle, file, idle);
    files->n_idle--;
}

void files_unuse(struct files *files, uint32_t id)
{
    struct known_file *file = TABLE_FIND(&files->by_id, id);
    if (file && --file->n_users == 0)
        become_idle(files, file);
}

static void forget(struct files *files, struct known_file *file, uint64_t time)
{
    tell_worker(files, RAW_FILE_FORGOTTEN, time, file->id);
    TAILQ_REMOVE(&files->idle, file, idle);
    files->n_idle--;
    struct known_file **latest = TABLE_FIND(&files->latest_by_inode, file->key);
    if (latest && *latest == file)
        table_remove(&files->latest_by_inode, latest);
    if (file->is_snapshot)
        snapshot_forget(&files->snapshots, file->version.size);
    root_unref(file->origin.root);
    free(file->origin.path);
    table_remove(&files->by_id, file);
}

void files_forget_idle(struct files *files, uint64_t time)
{
    for (struct known_file *file; (file = TAILQ_FIRST(&files->idle));) {
        /* The worker needs a moment to ask for the debug file of one that has just been used. */
        bool crowded = (table_count(&files->capturer->roots->table) > FILES_IDLE_ROOTS_MAX ||
                        snapshot_is_crowded(&files->snapshots)) &&
                       time > file->idle_since + FILES_IDLE_TIME_MIN;
        if (files->n_idle <= FILES_IDLE_MAX && !crowded &&
            time < file->idle_since + FILES_IDLE_TIME_MAX)
            return;
        forget(files, file, time);
    }
}
