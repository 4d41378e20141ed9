/* Carries word of where each process keeps its queues: mappings to the worker, and its findings to
 * the kernel side. The worst that a false finding can do is to mislabel the target's samples. */
#include "daemon/ipc/queues.h"

#include "daemon/capturer/bpf/sampling/parts.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/track/tracker.h"

#include <bpf/bpf.h>

struct queues {
    struct capturer *capturer;
    bool was_wanted;
};

static int arm(void *user, struct error *error)
{
    struct queues *queues = user;
    bool is_wanted = sampler_is_wanted(queues->capturer, SAMPLER_DISPATCH);
    if (is_wanted && !queues->was_wanted && queues->capturer->running)
        tracker_rescan(queues->capturer->tracker, clock_now());
    queues->was_wanted = is_wanted;
    return 0;
}

static void on_mapping(void *user, const struct tracked_mapping *mapping)
{
    struct queues *queues = user;
    if (!sampler_is_wanted(queues->capturer, SAMPLER_DISPATCH) || mapping->file_id == 0)
        return;
    struct raw_mapping raw = {
        .header = feed_header(RAW_MAPPING, mapping->time, mapping->pid, mapping->pid),
        .start = mapping->file.start,
        .end = mapping->file.end,
        .offset = mapping->file.offset,
        .file = mapping->file_id,
    };
    feed_send(queues->capturer, MESSAGE_QUEUE_MAPPING, &raw, sizeof(raw), NULL, -1);
}

static void set_sources(struct queues *queues, const struct process_queues *process)
{
    int map = bpf_map__fd(queues->capturer->kernel_side->maps.queue_sources);
    if (process->sources.each[0].kind == QUEUE_SOURCE_NONE ||
        !tracker_has(queues->capturer->tracker, (pid_t)process->pid)) {
        bpf_map_delete_elem(map, &process->pid);
        return;
    }
    if (bpf_map_update_elem(map, &process->pid, &process->sources, BPF_ANY) < 0)
        feed_note_once(
            queues->capturer,
            "some samples will have no queue (%s): a session follows the queues of at most "
            "%d processes; narrow the target",
            strerror(errno), QUEUE_PROCESSES_MAX);
}

static void on_message(void *user, struct message *message)
{
    struct queues *queues = user;
    const struct process_queues *process = MESSAGE_BODY(message, struct process_queues);
    if (message->type == MESSAGE_QUEUE_SOURCES && process)
        set_sources(queues, process);
}

const struct feature queues_feature = {
    .size = sizeof(struct queues), .arm = arm, .on_mapping = on_mapping, .on_message = on_message};
