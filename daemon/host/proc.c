#include "daemon/host/proc.h"

#include "proto/base/file.h"
#include "proto/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define PID_LEVELS_MAX 33
#define STATUS_SIZE_MAX MIB
/* Enough for the lines about memory, which follow the list of groups. */
#define STATUS_START_SIZE (16 * KIB)

#ifndef NS_GET_PID_FROM_PIDNS
#define NS_GET_PID_FROM_PIDNS _IOR(NSIO, 0x6, int)
#endif

/* A process's numbers, from the namespace of /proc down to its own. */
struct pid_numbers {
    pid_t numbers[PID_LEVELS_MAX];
    int count;
};

static struct pid_numbers read_numbers(int folder, const char *path)
{
    struct pid_numbers result = {0};
    AUTO_BUFFER struct buffer text = {0};
    char *at = strstr(file_text_at(folder, path, STATUS_SIZE_MAX, &text), "\nNSpid:");
    at = at ? at + strlen("\nNSpid:") : "";
    while (*at == '\t' && result.count < PID_LEVELS_MAX)
        result.numbers[result.count++] = (pid_t)strtol(at, &at, 10);
    return result;
}

int proc_own_level(void)
{
    /* Process-wide: it is a fact about this process, read once. */
    static _Atomic int level = -1;
    if (level < 0)
        level = read_numbers(AT_FDCWD, "/proc/self/status").count - 1;
    return level;
}

static int open_numbered(pid_t number)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d", number);
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

int proc_open_pidfd(int pidfd)
{
    char path[48];
    snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", pidfd);
    AUTO_CLOSE int proc = open_numbered(read_numbers(AT_FDCWD, path).numbers[0]);
    /* If the process is still there, its number was not reused before the folder was opened. */
    return proc < 0 || pidfd_has_exited(pidfd) ? -ESRCH : take_fd(&proc);
}

int proc_open(pid_t pid)
{
    if (proc_own_level() == 0)
        return open_numbered(pid);
    AUTO_CLOSE int pidfd = pidfd_open(pid, 0);
    return pidfd < 0 ? -errno : proc_open_pidfd(pidfd);
}

uint32_t proc_namespace(int proc)
{
    struct stat status;
    return fstatat(proc, "ns/pid", &status, 0) == 0 ? (uint32_t)status.st_ino : 0;
}

uint32_t proc_own_namespace(void)
{
    AUTO_CLOSE int self = open("/proc/self", O_PATH | O_CLOEXEC);
    return proc_namespace(self);
}

/* Whether NAMESPACE is STEPS levels above the pid namespace of the process at PROC. */
static bool has_ancestor(int proc, int steps, uint32_t namespace)
{
    AUTO_CLOSE int fd = openat(proc, "ns/pid", O_RDONLY | O_CLOEXEC);
    for (; fd >= 0 && steps > 0; steps--) {
        AUTO_CLOSE int child = fd;
        fd = ioctl(child, NS_GET_PARENT);
    }
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == namespace;
}

struct translation {
    uint32_t namespace;
    const uint32_t *theirs;
    pid_t *ours;
    size_t count;
    size_t n_missing;
};

static void translate_matches(struct translation *translation, int proc)
{
    struct pid_numbers ids = read_numbers(proc, "status");
    int own = proc_own_level();
    for (int level = own + 1; own >= 0 && level < ids.count; level++) {
        for (size_t i = 0; i < translation->count; i++) {
            if (translation->ours[i] > 0 || translation->theirs[i] != (uint32_t)ids.numbers[level])
                continue;
            if (!has_ancestor(proc, ids.count - 1 - level, translation->namespace))
                break;
            translation->ours[i] = ids.numbers[own];
            translation->n_missing--;
        }
    }
}

static void translate_by_scanning(struct translation *translation)
{
    AUTO_FOLDER DIR *folder = folder_open(AT_FDCWD, "/proc");
    for (const char *name; translation->n_missing > 0 && (name = folder_next_subfolder(folder));) {
        uint64_t number = 0;
        if (text_parse_uint(name, INT32_MAX, &number) < 0)
            continue;
        AUTO_CLOSE int proc = open_numbered((pid_t)number);
        translate_matches(translation, proc);
    }
}

/* Returns false before Linux 6.11, or if MEMBER has gone. */
static bool translate_by_asking(const struct translation *translation, pid_t member)
{
    AUTO_CLOSE int proc = proc_open(member);
    AUTO_CLOSE int fd = openat(proc, "ns/pid", O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_ino != translation->namespace ||
        ioctl(fd, NS_GET_PID_FROM_PIDNS, 1UL) < 0)
        return false;
    for (size_t i = 0; i < translation->count; i++) {
        int pid = ioctl(fd, NS_GET_PID_FROM_PIDNS, (unsigned long)translation->theirs[i]);
        translation->ours[i] = pid > 0 ? pid : 0;
    }
    return true;
}

void proc_translate(uint32_t namespace, pid_t member, const uint32_t *theirs, pid_t *ours,
                    size_t count)
{
    bool is_ours = namespace == proc_own_namespace();
    for (size_t i = 0; i < count; i++)
        ours[i] = is_ours ? (pid_t)theirs[i] : 0;
    struct translation translation = {namespace, theirs, ours, count, count};
    if (!is_ours && !translate_by_asking(&translation, member))
        translate_by_scanning(&translation);
}

int proc_open_status(int pidfd)
{
    AUTO_CLOSE int proc = proc_open_pidfd(pidfd);
    return openat(proc, "status", O_RDONLY | O_CLOEXEC);
}

static uint64_t read_kilobytes(const char *status, const char *label)
{
    const char *found = strstr(status, label);
    return found ? strtoull(found + strlen(label), NULL, 10) * KIB : 0;
}

uint64_t proc_read_memory(int status)
{
    char text[STATUS_START_SIZE];
    ssize_t size = pread(status, text, sizeof(text) - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    return read_kilobytes(text, "\nRssAnon:") + read_kilobytes(text, "\nVmSwap:");
}

bool pidfd_has_exited(int pidfd)
{
    /* Even a poll that does not wait is interrupted by a signal that is pending. */
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0)) != 0;
}

void proc_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
