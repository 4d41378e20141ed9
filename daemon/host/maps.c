#include "daemon/host/maps.h"

#include "daemon/host/proc.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/file.h"
#include "proto/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#define ESCAPED_NEWLINE "\\012"
#define NEIGHBOURS_MAX 4

static bool is_alive(int proc)
{
    char first;
    return proc >= 0 && (readlinkat(proc, "root", &first, 1) >= 0 || errno == EACCES);
}

/* /proc lists no folder for a thread, but has one, with the map_files that task/ lacks. */
static int open_live_thread(int proc)
{
    AUTO_FOLDER DIR *threads = folder_open(proc, "task");
    for (const char *name; (name = folder_next_subfolder(threads));) {
        AUTO_FREE char *path = xasprintf("/proc/%s", name);
        AUTO_CLOSE int thread = open(path, O_PATH | O_CLOEXEC);
        /* The number may have gone to another process before the folder was opened. */
        if (is_alive(thread) && faccessat(dirfd(threads), name, F_OK, 0) == 0)
            return take_fd(&thread);
    }
    return -ESRCH;
}

int maps_open_process(pid_t pid, bool *leaderless)
{
    AUTO_CLOSE int proc = proc_open(pid);
    bool has_leader = is_alive(proc);
    if (leaderless)
        *leaderless = !has_leader;
    return has_leader ? take_fd(&proc) : open_live_thread(proc);
}

static void unescape(char *path)
{
    for (char *at = path; (at = strstr(at, ESCAPED_NEWLINE));) {
        const char *rest = at + strlen(ESCAPED_NEWLINE);
        *at++ = '\n';
        memmove(at, rest, strlen(rest) + 1);
    }
}

static bool parse_line(char *line, struct mapped_file *file)
{
    char permissions[5];
    int path_offset = 0;
    line[strcspn(line, "\n")] = '\0';
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*x:%*x %" SCNu64 " %n", &file->start,
               &file->end, permissions, &file->offset, &file->inode, &path_offset) < 5)
        return false;
    unescape(line + path_offset);
    file->path = line + path_offset;
    file->is_code = permissions[2] == 'x' && strcmp(file->path, "[vsyscall]") != 0;
    return file->is_code || (permissions[0] == 'r' && file->inode != 0);
}

/* The nearest mapping of a real file in DIRECTION, unless that is the file of MAPPED itself. */
static const struct mapped_file *neighbour(const struct mapped_file *mapped, ptrdiff_t direction)
{
    for (ptrdiff_t distance = 1; distance <= NEIGHBOURS_MAX; distance++) {
        const struct mapped_file *other = mapped + distance * direction;
        if (other->inode != 0 && !path_is_memory(other->path))
            return other->inode != mapped->inode ? other : NULL;
    }
    return NULL;
}

/* A file's code is followed by its data. What comes before it says more surely where it starts. */
static const struct mapped_file *find_anchor(const struct mapped_file *mapped)
{
    const struct mapped_file *before = neighbour(mapped, -1);
    const struct mapped_file *after = neighbour(mapped, 1);
    if (before && after && before->inode == after->inode)
        return before;
    return after && after->offset > 0 ? after : NULL;
}

void maps_read(int proc, maps_consumer *consume, void *user)
{
    /* Paths are shown from our root, and are wanted from the process's own. */
    char root[PATH_MAX];
    ssize_t root_length = readlinkat(proc, "root", root, sizeof(root));
    int fd = openat(proc, "maps", O_RDONLY | O_CLOEXEC);
    AUTO_FCLOSE FILE *maps = fd >= 0 ? fdopen(fd, "r") : NULL;
    AUTO_FREE char *line = NULL;
    size_t line_capacity = 0;
    /* Each mapping is passed on from the middle, where it has its neighbours on both sides. */
    struct mapped_file window[2 * NEIGHBOURS_MAX + 1] = {0};
    const size_t last = ARRAY_LENGTH(window) - 1;
    for (size_t n_past_end = 0; n_past_end <= last;) {
        struct mapped_file file = {0};
        if (!maps || getline(&line, &line_capacity, maps) <= 0)
            n_past_end++;
        else if (!parse_line(line, &file))
            continue;
        if (file.path && root_length > 1 && strncmp(file.path, root, root_length) == 0 &&
            file.path[root_length] == '/')
            file.path += root_length;
        file.path = file.path ? xstrdup(file.path) : NULL;
        free((char *)window[0].path);
        memmove(window, window + 1, last * sizeof(file));
        window[last] = file;
        struct mapped_file *middle = &window[NEIGHBOURS_MAX];
        middle->anchor = middle->is_code ? find_anchor(middle) : NULL;
        if (middle->is_code)
            consume(middle, user);
    }
}
