#include "daemon/capturer/kernel/percpu.h"

#include "daemon/capturer/kernel/programs.h"
#include "daemon/capturer/perf/cpus.h"
#include "daemon/capturer/track/sideband.h"

struct percpu_event {
    struct capturer *capturer;
    struct perf_event_attr attr;
    struct bpf_program *program;
    uint64_t cookie;
    struct bpf_link *links[]; /* by CPU; each owns its perf event */
};

static int open_on_cpu(int cpu, void *user, struct error *error)
{
    struct percpu_event *event = user;
    bpf_link__destroy(TAKE(event->links[cpu]));
    AUTO_CLOSE int fd = perf_open(&event->attr, -1, cpu, error);
    if (fd < 0)
        return fd;
    sideband_share(event->capturer->sideband, fd, cpu);
    LIBBPF_OPTS(bpf_perf_event_opts, options, .bpf_cookie = event->cookie);
    event->links[cpu] = bpf_program__attach_perf_event_opts(event->program, fd, &options);
    if (!event->links[cpu])
        return error_from_errno(error, errno, "cannot attach a BPF program to a perf event");
    take_fd(&fd);
    return 0;
}

int percpu_event_new(struct capturer *capturer, const struct perf_event_attr *attr,
                     const char *program, uint64_t cookie, struct percpu_event **result,
                     struct error *error)
{
    struct percpu_event *event =
        xcalloc(1, sizeof(*event) + cpus_possible() * sizeof(struct bpf_link *));
    event->capturer = capturer;
    event->attr = *attr;
    event->attr.sample_type = SIDEBAND_SAMPLE_TYPE;
    event->attr.sample_id_all = 1;
    event->attr.disabled = 1;
    event->program = programs_find(capturer->programs, program);
    event->cookie = cookie;
    if (cpus_add(capturer->cpus, open_on_cpu, event, error) < 0) {
        percpu_event_free(event);
        return error_code(error);
    }
    *result = event;
    return 0;
}

void percpu_event_free(struct percpu_event *event)
{
    if (!event)
        return;
    cpus_remove(event->capturer->cpus, open_on_cpu, event);
    for (int cpu = 0; cpu < cpus_possible(); cpu++)
        bpf_link__destroy(event->links[cpu]);
    free(event);
}
