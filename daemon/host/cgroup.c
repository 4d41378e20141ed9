#include "daemon/host/cgroup.h"

#include "proto/base/text.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

static const char *find_hierarchy(void)
{
    static const char *const places[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    struct statfs filesystem;
    ARRAY_FOREACH (place, places, ARRAY_LENGTH(places))
        if (statfs(*place, &filesystem) == 0 && filesystem.f_type == CGROUP2_SUPER_MAGIC)
            return *place;
    return NULL;
}

int cgroup_find(const char *path, uint64_t *id, struct error *error)
{
    const char *hierarchy = find_hierarchy();
    if (!hierarchy)
        return error_set(error, ERROR_UNSUPPORTED,
                         "cgroup v2 is not mounted at /sys/fs/cgroup or /sys/fs/cgroup/unified; "
                         "mount it, or name the processes instead");
    const char *inside = text_after(path, hierarchy);
    if (!inside || (inside[0] != '/' && inside[0] != '\0'))
        inside = path;
    else if (inside[0] == '\0')
        inside = "/";

    AUTO_CLOSE int top = open(hierarchy, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_XDEV | RESOLVE_NO_SYMLINKS};
    const char *relative = inside + strspn(inside, "/");
    if (relative[0] == '\0' && relative != inside)
        relative = ".";
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, top, relative, &how, sizeof(how));
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_set(error, ERROR_NOT_FOUND,
                         "there is no cgroup \"%.200s\" under %s; the 0:: line of /proc/PID/cgroup "
                         "shows a process's",
                         path, hierarchy);
    *id = status.st_ino;
    return 0;
}
