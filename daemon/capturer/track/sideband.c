#include "daemon/capturer/track/sideband.h"

#include "daemon/capturer/feed.h"
#include "daemon/capturer/perf/cpus.h"
#include "daemon/capturer/track/tracker.h"

#define BUFFER_PAGES 128
/* A few processes need less, and leave the locked memory to their samples. */
#define EMPTY_BUFFER_PAGES 32
#define BUFFER_PAGES_MIN 8

const struct perf_event_attr sideband_attr = {
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_DUMMY,
    .sample_type = SIDEBAND_SAMPLE_TYPE,
    .sample_id_all = 1,
    .mmap = 1,
    .mmap2 = 1,
    .comm = 1,
    .comm_exec = 1,
    .task = 1,
    .watermark = 1,
    .wakeup_watermark = 1,
};

struct mmap2_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t address, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

static void on_mmap(struct sideband *sideband, const struct mmap2_record *record, uint64_t time)
{
    struct tracked_mapping mapping = {
        .time = time,
        .pid = record->pid,
        .file = {.start = record->address,
                 .end = record->address + record->length,
                 .offset = record->offset,
                 .inode = record->inode,
                 .path = record->path},
    };
    tracker_on_mapping(sideband->capturer->tracker, &mapping);
}

void sideband_report_throttle(struct sideband *sideband, uint64_t time)
{
    feed_note_once(sideband->capturer,
                   "the kernel throttled a timer, so samples are missing; lower the rate, or raise "
                   "kernel.perf_event_max_sample_rate");
    feed_lost(sideband->capturer, time, 1, "throttled");
}

static void act_on(void *user, const struct perf_event_header *record, uint64_t time, int cpu)
{
    struct sideband *sideband = user;
    const struct perf_task_record *task = (const struct perf_task_record *)record;
    if (sideband->observer.call)
        sideband->observer.call(sideband->observer.user, record, time, cpu);
    switch (record->type) {
    case PERF_RECORD_FORK:
        if (task->pid != task->parent_pid && task->pid != 0)
            tracker_on_fork(sideband->capturer->tracker, time, (pid_t)task->parent_pid,
                            (pid_t)task->pid);
        break;
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            tracker_on_exec(sideband->capturer->tracker, time, (pid_t)task->pid);
        break;
    case PERF_RECORD_MMAP2:
        on_mmap(sideband, (const struct mmap2_record *)record, time);
        break;
    case PERF_RECORD_EXIT:
        tracker_on_thread_exit(sideband->capturer->tracker, time, (pid_t)task->pid,
                               (pid_t)task->tid);
        break;
    case PERF_RECORD_LOST:
        feed_lost(sideband->capturer, time, ((const struct perf_lost_record *)record)->count,
                  "process_events");
        tracker_rescan(sideband->capturer->tracker, time);
        break;
    case PERF_RECORD_THROTTLE:
        sideband_report_throttle(sideband, time);
        break;
    default:
        break;
    }
}

static int open_buffer(struct sideband *sideband, int cpu, const struct perf_event_attr *attr,
                       pid_t pid, size_t n_pages, struct error *error)
{
    perf_buffer_close(sideband->capturer->buffers, &sideband->by_cpu[cpu]);
    AUTO_CLOSE int fd = perf_open(attr, pid, cpu, error);
    for (; fd >= 0 && n_pages >= BUFFER_PAGES_MIN; n_pages /= 2)
        if (perf_buffer_open(sideband->capturer->buffers, &sideband->by_cpu[cpu], cpu, &fd, n_pages,
                             (struct perf_consumer){act_on, sideband}, error) == 0)
            return 0;
    return error_code(error);
}

static int watch_cpu(int cpu, void *user, struct error *error)
{
    struct sideband *sideband = user;
    int result = open_buffer(sideband, cpu, &sideband_attr, -1, BUFFER_PAGES, error);
    /* This CPU has just come online, and what processes did on it until now went unseen. */
    if (sideband->capturer->running)
        tracker_rescan(sideband->capturer->tracker,
                       perf_buffers_drain(sideband->capturer->buffers));
    return result;
}

/* The buffer's own event is on this process, since one on a target would hang up when that exits.
 */
static int open_empty(int cpu, void *user, struct error *error)
{
    struct sideband *sideband = user;
    static const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                                .config = PERF_COUNT_SW_DUMMY,
                                                .exclude_kernel = 1,
                                                .exclude_hv = 1,
                                                .watermark = 1,
                                                .wakeup_watermark = 1};
    return open_buffer(sideband, cpu, &attr, 0, EMPTY_BUFFER_PAGES, error);
}

int sideband_start(struct sideband *sideband, struct error *error)
{
    sideband->by_cpu = xcalloc(cpus_possible(), sizeof(*sideband->by_cpu));
    return cpus_add(sideband->capturer->cpus, watch_cpu, sideband, error);
}

int sideband_start_empty(struct sideband *sideband, struct perf_consumer observe,
                         struct error *error)
{
    sideband->by_cpu = xcalloc(cpus_possible(), sizeof(*sideband->by_cpu));
    sideband->observer = observe;
    int result = cpus_add(sideband->capturer->cpus, open_empty, sideband, error);
    /* An event on a thread outlasts its CPU's being unplugged. */
    cpus_remove(sideband->capturer->cpus, open_empty, sideband);
    return result;
}

int sideband_share(struct sideband *sideband, int event_fd, int cpu)
{
    return sideband->by_cpu ? perf_buffer_share(&sideband->by_cpu[cpu], event_fd) : -ENODEV;
}

void sideband_stop(struct sideband *sideband)
{
    cpus_remove(sideband->capturer->cpus, watch_cpu, sideband);
    perf_buffers_stop(sideband->capturer->buffers);
}
