/* Reads the machine's memory figures for the `system` sampler. No BPF program can, so the worker
 * gives each sample the latest reading. */
#include "daemon/capturer/bpf/sampling/parts.h"
#include "daemon/capturer/feed.h"
#include "proto/base/file.h"

#include <sys/param.h>

#define MEMINFO_PATH "/proc/meminfo"
#define MEMINFO_SIZE_MAX (64 * KIB)
#define READING_INTERVAL_MIN (10 * MILLISECOND)
#define READING_INTERVAL_MAX (100 * MILLISECOND)

static const struct {
    const char *line;
    enum system_field field;
} sources[] = {
    {"\nMemFree:", SYSTEM_FREE},        {"\nMemAvailable:", SYSTEM_AVAILABLE},
    {"\nActive(file):", SYSTEM_FILE},   {"\nInactive(file):", SYSTEM_FILE},
    {"\nAnonPages:", SYSTEM_ANONYMOUS}, {"\nZswap:", SYSTEM_COMPRESSED},
};

struct readings {
    struct capturer *capturer;
    struct event *due;
};

static int send_reading(struct readings *readings, uint64_t time)
{
    AUTO_BUFFER struct buffer text = {0};
    int result = file_read(MEMINFO_PATH, MEMINFO_SIZE_MAX, &text);
    struct raw_system reading = {.header = feed_header(RAW_SYSTEM, time, 0, 0)};
    ARRAY_FOREACH (source, sources, ARRAY_LENGTH(sources)) {
        const char *line = strstr(buffer_string(&text), source->line);
        if (!line)
            continue;
        reading.memory.bytes[source->field] +=
            KIB * strtoull(line + strlen(source->line), NULL, 10);
        reading.memory.valid |= 1U << source->field;
    }
    feed_record(readings->capturer, &reading, sizeof(reading), NULL);
    return result;
}

static void on_reading_due(evutil_socket_t none, short events, void *user)
{
    struct readings *readings = user;
    send_reading(readings, clock_now());
}

static uint64_t reading_interval(struct readings *readings)
{
    const struct sampling_config *sampling = &readings->capturer->config->sampling;
    uint64_t interval = READING_INTERVAL_MAX;
    ARRAY_FOREACH (timer, sampling->timers, sampling->n_timers)
        if (sampling->actions[timer->action].samplers & SAMPLER_BIT(SAMPLER_SYSTEM))
            interval = MIN(interval, timer->period);
    return MAX(interval, READING_INTERVAL_MIN);
}

static void disarm(void *user)
{
    struct readings *readings = user;
    if (readings->due)
        event_free(TAKE(readings->due));
}

static int arm(void *user, struct error *error)
{
    struct readings *readings = user;
    disarm(user);
    if (!sampler_is_wanted(readings->capturer, SAMPLER_SYSTEM))
        return 0;
    int result = send_reading(readings, arming_time(readings->capturer));
    if (result < 0)
        return error_from_errno(error, result, "the system sampler cannot read " MEMINFO_PATH);
    struct timeval interval = duration_to_timeval(reading_interval(readings));
    readings->due = event_new(readings->capturer->loop, -1, EV_PERSIST, on_reading_due, readings);
    event_add(readings->due, &interval);
    return 0;
}

const struct feature system_feature = {
    .size = sizeof(struct readings), .arm = arm, .disarm = disarm};
