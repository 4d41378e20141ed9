#include "daemon/capturer/files/open.h"

#include "daemon/capturer/feed.h"
#include "daemon/capturer/files/creator.h"
#include "daemon/capturer/files/snapshot.h"
#include "daemon/ipc/lookup.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/table.h"

#include <string.h>
#include <sys/queue.h>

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

static struct table by_id;
static struct table latest_by_inode;
static TAILQ_HEAD(, known_file) idle_files = TAILQ_HEAD_INITIALIZER(idle_files);
static size_t n_idle;
static uint32_t last_id;

static void tell_worker(uint16_t kind, uint64_t time, uint32_t id)
{
    struct raw_file raw = {.header = feed_header(kind, time, 0, 0), .file = id};
    feed_record(&raw, sizeof(raw), NULL);
}

static uint32_t hand_over(int fd, const char *path)
{
    uint32_t id = ++last_id;
    channel_send_text(HELPER_FD_CAPTURE, MESSAGE_FILE, &id, sizeof(id), path, fd);
    return id;
}

static void become_idle(struct known_file *file)
{
    file->idle_since = clock_now();
    TAILQ_INSERT_TAIL(&idle_files, file, idle);
    n_idle++;
}

/* A process that still runs the file shows that only its times were set. */
static bool was_overwritten(const struct known_file *file, const struct file_version *now)
{
    bool modified = memcmp(&file->version.modified, &now->modified, sizeof(now->modified)) != 0;
    return !file->is_snapshot &&
           (file->version.size != now->size || (modified && file->n_users == 0));
}

/* A process may change its root without an exec, as by chroot() or setns(). */
static struct root *root_for_origin(int proc, struct root *root, const char *path)
{
    AUTO_CLOSE int fd = root_resolve(root, path);
    return (fd < 0 ? root_of_process(proc) : NULL) ?: root_ref(root);
}

static struct known_file *add_file(int path_fd, const struct stat *status, const char *path)
{
    AUTO_CLOSE int fd = lookup_reopen(path_fd);
    if (fd < 0)
        return NULL;
    AUTO_CLOSE int snapshot = snapshot_of_file(fd, status);
    if (snapshot == -ESTALE)
        return NULL;
    uint32_t id = hand_over(snapshot >= 0 ? snapshot : fd, path);
    struct known_file *file = TABLE_INSERT(&by_id, id, struct known_file, NULL);
    file->id = id;
    file->is_snapshot = snapshot >= 0;
    become_idle(file);
    return file;
}

uint32_t files_announce(int proc, struct root *root, const struct mapped_file *mapped)
{
    struct stat status;
    AUTO_CLOSE int path_fd =
        mapped->inode != 0 ? files_locate_by(creator_open, proc, root, mapped) : -1;
    if (path_fd < 0 || fstat(path_fd, &status) < 0)
        return 0;
    struct inode_key key = {status.st_dev, status.st_ino};
    struct file_version version = {status.st_size, status.st_mtim, status.st_ctim};
    struct known_file **latest = TABLE_FIND(&latest_by_inode, key);
    if (latest && memcmp(&(*latest)->version, &version, sizeof(version)) == 0)
        return (*latest)->id;
    if (latest && was_overwritten(*latest, &version))
        tell_worker(RAW_FILE_REWRITTEN, 0, (*latest)->id);

    struct known_file *file = add_file(path_fd, &status, mapped->path);
    if (!file)
        return 0;
    file->origin =
        (struct file_origin){root_for_origin(proc, root, mapped->path), xstrdup(mapped->path)};
    file->key = key;
    file->version = version;
    *TABLE_INSERT(&latest_by_inode, key, struct known_file *, NULL) = file;
    return file->id;
}

uint32_t files_announce_vdso(int proc, const struct mapped_file *mapped)
{
    static uint32_t id;
    AUTO_CLOSE int fd = id == 0 ? snapshot_of_memory(proc, mapped->start, mapped->end) : -1;
    if (fd >= 0)
        id = hand_over(fd, mapped->path);
    return id;
}

const struct file_origin *files_origin(uint32_t id)
{
    const struct known_file *file = TABLE_FIND(&by_id, id);
    return file ? &file->origin : NULL;
}

bool files_any_in_use(bool (*matches)(const char *path))
{
    TABLE_FOREACH (struct known_file, file, &by_id)
        if (file->n_users > 0 && matches(file->origin.path))
            return true;
    return false;
}

void files_use(uint32_t id)
{
    struct known_file *file = TABLE_FIND(&by_id, id);
    if (!file || file->n_users++ > 0)
        return;
    TAILQ_REMOVE(&idle_files, file, idle);
    n_idle--;
}

void files_unuse(uint32_t id)
{
    struct known_file *file = TABLE_FIND(&by_id, id);
    if (file && --file->n_users == 0)
        become_idle(file);
}

static void forget(struct known_file *file, uint64_t time)
{
    tell_worker(RAW_FILE_FORGOTTEN, time, file->id);
    TAILQ_REMOVE(&idle_files, file, idle);
    n_idle--;
    struct known_file **latest = TABLE_FIND(&latest_by_inode, file->key);
    if (latest && *latest == file)
        table_remove(&latest_by_inode, latest);
    if (file->is_snapshot)
        snapshot_forget(file->version.size);
    root_unref(file->origin.root);
    free(file->origin.path);
    table_remove(&by_id, file);
}

void files_forget_idle(uint64_t time)
{
    for (struct known_file *file; (file = TAILQ_FIRST(&idle_files));) {
        /* The worker needs a moment to ask for the debug file of one that has just been used. */
        bool crowded = (root_count() > FILES_IDLE_ROOTS_MAX || snapshot_is_crowded()) &&
                       time > file->idle_since + FILES_IDLE_TIME_MIN;
        if (n_idle <= FILES_IDLE_MAX && !crowded && time < file->idle_since + FILES_IDLE_TIME_MAX)
            return;
        forget(file, time);
    }
}
