#include "daemon/capturer/bpf/events/tracefs.h"

#include "proto/base/file.h"
#include "proto/base/nearest.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <sys/capability.h>
#include <sys/fsuid.h>
#include <sys/mount.h>

#define FORMAT_BYTES_MAX (256 * KIB)
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* Its files are root's, and the service is another user. Only the id for files is changed: a thread
 * that gives up an effective id of 0 loses its capabilities for good. */
static int open_as_root(int folder, const char *path, int flags)
{
    cap_t capabilities = cap_get_proc();
    uid_t own = setfsuid(0);
    int fd = openat(folder, path, flags | O_CLOEXEC);
    int result = fd < 0 ? -errno : fd;
    setfsuid(own);
    cap_set_proc(capabilities);
    cap_free(capabilities);
    return result;
}

int tracefs_open(const char *name, int flags)
{
    AUTO_FREE char *path = xasprintf("/sys/kernel/tracing/%s", name);
    int mounted = open_as_root(AT_FDCWD, path, flags);
    if (mounted >= 0)
        return mounted;
    AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -errno;
    AUTO_CLOSE int root = fsmount(context, FSMOUNT_CLOEXEC, 0);
    return root < 0 ? -errno : open_as_root(root, name, flags);
}

static int explain_absence(int events, const char *system, const char *name, struct error *error)
{
    AUTO_FREE char *wanted = xasprintf("%s:%s", system, name);
    struct nearest nearest = {.wanted = wanted};
    AUTO_FOLDER DIR *systems = folder_open(events, ".");
    for (const char *group; (group = folder_next_subfolder(systems));) {
        AUTO_FOLDER DIR *members = folder_open(events, group);
        for (const char *member; (member = folder_next_subfolder(members));) {
            AUTO_FREE char *known = xasprintf("%s:%s", group, member);
            nearest_offer(&nearest, known);
        }
    }
    return error_set(error, ERROR_INVALID_CONFIG, "this kernel has no such tracepoint; %s",
                     nearest_describe(&nearest));
}

static unsigned long number_after(const char *line, const char *label)
{
    const char *found = strstr(line, label);
    return found ? strtoul(found + strlen(label), NULL, 10) : 0;
}

/* A field's line is like "\tfield:int prio;\toffset:28;\tsize:4;\tsigned:1;". */
static bool parse_field(const char *line, struct probe_argument *argument)
{
    unsigned long size = number_after(line, "\tsize:");
    if (!text_after(line, "\tfield:") || strstr(line, " common_") || strstr(line, "__syscall_nr") ||
        strchr(line, '[') || strstr(line, "_loc ") || size == 0 || size > sizeof(uint64_t))
        return false;
    *argument = (struct probe_argument){.source = ARGUMENT_CONTEXT,
                                        .base = number_after(line, "\toffset:"),
                                        .size = size,
                                        .is_signed = number_after(line, "\tsigned:")};
    return true;
}

int tracefs_find(const char *system, const char *name, uint64_t *id,
                 struct probe_argument arguments[EVENT_ARGUMENTS], struct error *error)
{
    AUTO_CLOSE int events = tracefs_open("events", FOLDER_FLAGS);
    if (events < 0)
        return error_from_errno(error, events,
                                "tracepoints need tracefs at /sys/kernel/tracing, or CAP_SYS_ADMIN "
                                "to mount it privately");
    AUTO_FREE char *path = xasprintf("%s/%s/format", system, name);
    AUTO_CLOSE int fd = openat(events, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG))
        return explain_absence(events, system, name, error);
    AUTO_BUFFER struct buffer format = {0};
    int result = fd < 0 ? -errno : file_read_fd(fd, FORMAT_BYTES_MAX, &format);
    if (result < 0)
        return error_from_errno(error, result, "cannot read the tracepoint's format");

    char *rest = buffer_string(&format);
    *id = number_after(rest, "\nID: ");
    size_t count = 0;
    for (char *line; count < EVENT_ARGUMENTS && (line = strsep(&rest, "\n"));)
        count += parse_field(line, &arguments[count]);
    return 0;
}
