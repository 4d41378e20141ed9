#include "daemon/host/perf_map_site.h"

#include "daemon/host/jit_advice.h"
#include "daemon/host/maps.h"
#include "daemon/host/root.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/duration.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#define PROC_FILE_MAX MIB
#define FIELDS_FROM_NAME_TO_START 20
/* A file's time comes from a clock that lags by up to a scheduler tick. */
#define FILE_TIME_SLACK (20 * MILLISECOND)

static uint32_t last_number_of_line(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
    return tab ? (uint32_t)strtoul(tab, NULL, 10) : 0;
}

static uint64_t start_ticks(const char *stat)
{
    const char *at = strrchr(stat, ')');
    for (int i = 0; at && i < FIELDS_FROM_NAME_TO_START; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

static bool mentions(int proc, const char *entry, const char *word)
{
    AUTO_BUFFER struct buffer text = {0};
    file_text_at(proc, entry, PROC_FILE_MAX, &text);
    return memmem(text.data, text.length, word, strlen(word)) != NULL;
}

/* Runtimes also take flags from variables such as JAVA_TOOL_OPTIONS. */
static bool has_flag(int proc, const char *flag)
{
    return mentions(proc, "cmdline", flag) || mentions(proc, "environ", flag);
}

static void recognise(const struct mapped_file *mapped, void *process)
{
    jit_advice_recognise(process, mapped->path);
}

static void read_program(int proc, struct jit_process *process)
{
    char path[PATH_MAX] = "";
    if (readlinkat(proc, "exe", path, sizeof(path) - 1) < 0)
        return;
    char *deleted = strstr(path, DELETED_SUFFIX);
    if (deleted)
        *deleted = '\0';
    snprintf(process->program, sizeof(process->program), "%s", basename(path));
    maps_read(proc, recognise, process);
    const struct jit_advice *advice = jit_advice_for(process);
    process->lacks_stack_flag = advice->stack_flag && !has_flag(proc, advice->stack_flag);
    process->writes_map_at_exit = advice->exit_flag && has_flag(proc, advice->exit_flag);
}

int perf_map_site_read(int proc, struct perf_map_site *site)
{
    AUTO_BUFFER struct buffer text = {0};
    memset(site, 0, sizeof(*site));
    const char *status = file_text_at(proc, "status", PROC_FILE_MAX, &text);
    site->own_pid = (pid_t)last_number_of_line(status, "\nNSpid:");
    site->uid = last_number_of_line(status, "\nUid:");
    site->process.start_ticks = start_ticks(file_text_at(proc, "stat", PROC_FILE_MAX, &text));
    read_program(proc, &site->process);
    const char *map_flag = jit_advice_for(&site->process)->map_flag;
    site->writes_map = site->process.writes_map_at_exit || (map_flag && has_flag(proc, map_flag));

    AUTO_CLOSE int root = openat(proc, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    if (root < 0 || site->own_pid == 0)
        return -ESRCH;
    int tmp = (int)syscall(SYS_openat2, root, "/tmp", &how, sizeof(how));
    return tmp < 0 ? -errno : tmp;
}

static bool predates(const struct stat *file, const struct jit_process *process)
{
    uint64_t started = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) +
                       process->start_ticks * (SECOND / sysconf(_SC_CLK_TCK));
    return duration_from_timespec(file->st_mtim) + FILE_TIME_SLACK < started;
}

enum lookup_status perf_map_site_open(const struct perf_map_site *site, int tmp, char **path,
                                      int *fd)
{
    *path = xasprintf("/tmp/perf-%d.map", site->own_pid);
    AUTO_CLOSE int path_fd = openat(tmp, basename(*path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (path_fd < 0 || fstat(path_fd, &status) < 0)
        return LOOKUP_ABSENT;
    /* Anyone may write to /tmp, and a second link could lead to any file of that file system. */
    if (!S_ISREG(status.st_mode) || status.st_nlink > 1 ||
        (status.st_uid != site->uid && status.st_uid != 0))
        return LOOKUP_WRONG_KIND;
    if (predates(&status, &site->process))
        return LOOKUP_STALE;
    *fd = path_reopen(path_fd);
    return *fd < 0 ? LOOKUP_FORBIDDEN : LOOKUP_FOUND;
}
