#include "daemon/capturer/plain/samples.h"

#include "arch_perf.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/perf/cadence.h"
#include "daemon/capturer/perf/cpus.h"
#include "daemon/capturer/track/sideband.h"

#include <string.h>
#include <sys/param.h>

#define BUFFER_PAGES_MAX 2048
#define BUFFER_PAGES_MIN 16
/* A perf record's size has 16 bits. */
#define STACK_COPY_MAX (63 * KIB)
/* Each sample takes the room of a whole copy, however little of it is used. */
#define SAMPLES_PER_BUFFER_MIN 16
/* The capturer is woken when this share of a buffer is full. */
#define WAKE_DIVISOR 8

/* After the stack's bytes comes a uint64_t: how many of them could be read. */
struct timer_sample {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time;
    uint64_t period;
    uint64_t abi;
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack_size;
    char stack[];
};

static void send_capture(struct samples *samples, const struct timer_sample *sample,
                         struct raw_header header)
{
    union {
        struct raw_segment segment;
        char room[sizeof(struct raw_segment) + STACK_COPY_MAX];
    } copy;
    uint64_t length = 0;
    if (sample->stack_size > 0)
        memcpy(&length, sample->stack + sample->stack_size, sizeof(length));

    header.kind = RAW_CAPTURE;
    struct raw_capture capture = {.header = header, .n_segments = length > 0};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        capture.registers[sampled_registers[i]] = sample->registers[i];
    capture.flags = (sample->abi == PERF_SAMPLE_REGS_ABI_32 ? CAPTURE_32BIT : 0) |
                    (length == sample->stack_size ? CAPTURE_LIMITED : 0);
    feed_record(samples->capturer, &capture, sizeof(capture), NULL);
    if (length == 0)
        return;

    header.kind = RAW_SEGMENT;
    copy.segment = (struct raw_segment){header, capture.registers[REGISTER_SP], length};
    memcpy(copy.room + sizeof(copy.segment), sample->stack, length);
    feed_record(samples->capturer, &copy, sizeof(copy.segment) + length, NULL);
}

/* Timers with one period share an event, so the period says which of them fired. */
static void on_sample(struct samples *samples, const struct timer_sample *sample, int cpu)
{
    const struct sampling_config *sampling = &samples->capturer->config->sampling;
    struct raw_header header = {.time = sample->time,
                                .kind = RAW_SAMPLE,
                                .cpu = cpu,
                                .task = sample->tid,
                                .thread =
                                    threads_describe(samples->threads, sample->pid, sample->tid)};
    bool captured = false;
    double luck = (double)arc4random() / UINT32_MAX;
    ARRAY_FOREACH (timer, sampling->timers, sampling->n_timers) {
        const struct action_config *action = &sampling->actions[timer->action];
        if (samples->true_periods[timer - sampling->timers] != sample->period ||
            luck * (double)timer->period > (double)sample->period || action->id == 0 ||
            (action->pid != 0 && action->pid != sample->pid))
            continue;
        uint32_t samplers = action->samplers & SAMPLER_BIT(SAMPLER_USTACK);
        if (samplers && !captured && sample->abi != PERF_SAMPLE_REGS_ABI_NONE)
            send_capture(samples, sample, header);
        captured |= samplers != 0;
        struct raw_sample raw = {.header = header,
                                 .user.mode = samplers ? RAW_USER_CAPTURED : RAW_USER_UNWANTED,
                                 .weight = timer->period,
                                 .samplers = samplers,
                                 .userdata = action->userdata,
                                 .action = action->id,
                                 .trigger = TRIGGER_TIMER,
                                 .user_depth = action->user_depth};
        feed_record(samples->capturer, &raw, sizeof(raw), NULL);
    }
}

static void report_lost(struct samples *samples, uint64_t time, uint64_t count)
{
    samples->n_reported_lost += count;
    feed_lost(samples->capturer, time, count, "buffer_full");
}

static void on_record(void *user, const struct perf_event_header *record, uint64_t time, int cpu)
{
    struct samples *samples = user;
    if (record->type == PERF_RECORD_SAMPLE)
        on_sample(samples, (const struct timer_sample *)record, cpu);
    else if (record->type == PERF_RECORD_LOST)
        report_lost(samples, time, ((const struct perf_lost_record *)record)->count);
    else if (record->type == PERF_RECORD_THROTTLE)
        sideband_report_throttle(samples->capturer->sideband, time);
}

void samples_settle_losses(struct samples *samples, uint64_t total)
{
    if (total > samples->n_reported_lost)
        report_lost(samples, clock_now(), total - samples->n_reported_lost);
}

static int open_buffer(int cpu, void *user, struct error *error)
{
    struct samples *samples = user;
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .watermark = 1,
        .wakeup_watermark = samples->n_pages * page_size() / WAKE_DIVISOR,
    };
    AUTO_CLOSE int fd = perf_open(&attr, 0, cpu, error);
    return fd < 0 ? fd
                  : perf_buffer_open(samples->capturer->buffers, &samples->by_cpu[cpu], cpu, &fd,
                                     samples->n_pages, (struct perf_consumer){on_record, samples},
                                     error);
}

static void choose_periods(struct samples *samples)
{
    const struct sampling_config *sampling = &samples->capturer->config->sampling;
    for (size_t i = 0; i < sampling->n_timers; i++) {
        size_t first = 0;
        while (sampling->timers[first].period != sampling->timers[i].period)
            first++;
        samples->true_periods[i] =
            samples->true_periods[first] ?: cadence_faster(sampling->timers[i].period);
    }
}

int samples_start(struct samples *samples, struct error *error)
{
    choose_periods(samples);
    samples->by_cpu = xcalloc(cpus_possible(), sizeof(*samples->by_cpu));
    size_t share = samples->capturer->config->buffer_bytes / sysconf(_SC_NPROCESSORS_ONLN);
    samples->n_pages = BUFFER_PAGES_MAX;
    while (samples->n_pages > BUFFER_PAGES_MIN && samples->n_pages * page_size() > share)
        samples->n_pages /= 2;
    /* The limit is for all CPUs together, so each attempt starts again with none. */
    for (;; samples->n_pages /= 2) {
        int result = cpus_add(samples->capturer->cpus, open_buffer, samples, error);
        cpus_remove(samples->capturer->cpus, open_buffer, samples);
        if (result != -ERROR_LIMIT_EXCEEDED || samples->n_pages == BUFFER_PAGES_MIN)
            return result;
        for (int cpu = 0; cpu < cpus_possible(); cpu++)
            perf_buffer_close(samples->capturer->buffers, &samples->by_cpu[cpu]);
    }
}

uint32_t samples_stack_bytes(struct samples *samples)
{
    size_t most = MIN(STACK_COPY_MAX, samples->n_pages * page_size() / SAMPLES_PER_BUFFER_MIN);
    return MIN(most, samples->capturer->config->stack_bytes) & ~(sizeof(uint64_t) - 1);
}

struct perf_event_attr samples_timer_attr(struct samples *samples, size_t timer)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = samples->true_periods[timer],
        .sample_type = PERF_BUFFER_SAMPLE_TYPE | PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER,
        .sample_id_all = 1,
        .sample_regs_user = SAMPLED_REGISTERS_MASK,
        .sample_stack_user = samples_stack_bytes(samples),
        .read_format = PERF_FORMAT_LOST,
    };
}
