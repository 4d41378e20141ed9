#include "daemon/capturer/bpf/events/uprobes.h"

#include "daemon/capturer/bpf/events/tracefs.h"
#include "daemon/capturer/perf/open.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>

#define GROUP "kperfd"
#define DEFINITION "p:" GROUP "/"
#define REMOVAL "-:" GROUP "/"
#define DEFINITIONS_BYTES_MAX (64 * MIB)
#define LINE_SIZE 64

/* Process-wide: a signal's handler removes them, and may find these at any moment. */
static int definitions = -1;
static char removals[UPROBES_MAX][LINE_SIZE]; /* empty where the slot is free */

static int write_line(const char *line)
{
    return file_write_all(definitions, line, strlen(line));
}

/* The kernel refuses to remove one that is in use. A capturer holds the lock, shared, while one of
 * its own is not yet in use. */
static void remove_leftovers(void)
{
    AUTO_BUFFER struct buffer text = {0};
    if (flock(definitions, LOCK_EX | LOCK_NB) < 0)
        return;
    file_read_fd(definitions, DEFINITIONS_BYTES_MAX, &text);
    for (char *rest = buffer_string(&text), *line; (line = strsep(&rest, "\n"));) {
        const char *name = text_after(line, DEFINITION);
        AUTO_FREE char *removal =
            name ? xasprintf(REMOVAL "%.*s\n", (int)strcspn(name, " "), name) : NULL;
        if (removal)
            write_line(removal);
    }
    flock(definitions, LOCK_UN);
}

static int open_definitions(struct error *error)
{
    if (definitions >= 0)
        return 0;
    int fd = tracefs_open("uprobe_events", O_RDWR | O_APPEND);
    if (fd == -ENOENT)
        return error_set(error, ERROR_UNSUPPORTED,
                         "this kernel has no uprobes; it needs CONFIG_UPROBE_EVENTS");
    if (fd < 0)
        return error_from_errno(error, fd,
                                "uprobes need a writable tracefs at /sys/kernel/tracing, or "
                                "CAP_SYS_ADMIN to mount it privately");
    definitions = fd;
    remove_leftovers();
    return 0;
}

static int define(int file, const char *name, const struct probe_place *places, size_t count,
                  struct uprobe *uprobe, struct error *error)
{
    ARRAY_FOREACH (place, places, count) {
        AUTO_FREE char *line =
            xasprintf(DEFINITION "%s /proc/self/fd/%d:0x%" PRIx64 "(0x%" PRIx64 ")\n", name, file,
                      place->offset, place->semaphore);
        int result = write_line(line);
        if (result < 0)
            return error_from_errno(error, result, "the kernel refused a probe at 0x%" PRIx64,
                                    place->offset);
    }
    struct probe_argument unused[EVENT_ARGUMENTS];
    if (tracefs_find(GROUP, name, &uprobe->tracepoint, unused, error) < 0)
        return error_code(error);
    /* The kernel sets no breakpoint for an event that waits for an exec. */
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .config = uprobe->tracepoint,
                                   .disabled = 1,
                                   .enable_on_exec = 1};
    uprobe->fd = perf_open(&attr, 0, -1, error);
    return uprobe->fd < 0 ? uprobe->fd : 0;
}

int uprobe_define(int file, const struct probe_place *places, size_t count, struct uprobe *uprobe,
                  struct error *error)
{
    if (open_definitions(error) < 0)
        return error_code(error);
    *uprobe = (struct uprobe){.fd = -1};
    while (uprobe->slot < UPROBES_MAX && removals[uprobe->slot][0] != '\0')
        uprobe->slot++;
    if (uprobe->slot == UPROBES_MAX)
        return error_set(error, ERROR_LIMIT_EXCEEDED, "a session may define at most %d uprobes",
                         UPROBES_MAX);
    AUTO_FREE char *name = xasprintf("probe_%08x%08x", arc4random(), arc4random());
    snprintf(removals[uprobe->slot], LINE_SIZE, REMOVAL "%s\n", name);

    TEMP_FAILURE_RETRY(flock(definitions, LOCK_SH));
    int result = define(file, name, places, count, uprobe, error);
    flock(definitions, LOCK_UN);
    if (result < 0)
        uprobe_remove(uprobe);
    return result;
}

void uprobe_remove(struct uprobe *uprobe)
{
    close_fd(&uprobe->fd);
    write_line(removals[uprobe->slot]);
    removals[uprobe->slot][0] = '\0';
}

bool uprobes_were_used(void)
{
    return definitions >= 0;
}

void uprobes_remove_all(void)
{
    if (definitions < 0)
        return;
    close_range(STDERR_FILENO + 1, definitions - 1, 0);
    close_range(definitions + 1, ~0U, 0);
    ARRAY_FOREACH (removal, removals, UPROBES_MAX)
        write_line(*removal);
}
