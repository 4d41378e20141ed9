/* Carries word of where each process keeps its queues: mappings to the worker, and its findings to
 * the kernel side. The worst that a false finding can do is to mislabel the target's samples. */
#include "daemon/ipc/queues.h"

#include "daemon/capturer/bpf/sampling/parts.h"
#include "daemon/capturer/feed.h"
#include "daemon/capturer/track/tracker.h"

#include <bpf/bpf.h>

static int arm(struct error *error)
{
    static bool was_wanted;
    bool is_wanted = sampler_is_wanted(SAMPLER_DISPATCH);
    if (is_wanted && !was_wanted && capturer.running)
        tracker_rescan(clock_now());
    was_wanted = is_wanted;
    return 0;
}

static void on_mapping(const struct tracked_mapping *mapping)
{
    if (!sampler_is_wanted(SAMPLER_DISPATCH) || mapping->file_id == 0)
        return;
    struct raw_mapping raw = {
        .header = feed_header(RAW_MAPPING, mapping->time, mapping->pid, mapping->pid),
        .start = mapping->file.start,
        .end = mapping->file.end,
        .offset = mapping->file.offset,
        .file = mapping->file_id,
    };
    channel_send(HELPER_FD_CAPTURE, MESSAGE_QUEUE_MAPPING, &raw, sizeof(raw), -1);
}

static void set_sources(const struct process_queues *process)
{
    static bool explained;
    int map = bpf_map__fd(kernel_side->maps.queue_sources);
    if (process->sources.each[0].kind == QUEUE_SOURCE_NONE || !tracker_has((pid_t)process->pid)) {
        bpf_map_delete_elem(map, &process->pid);
        return;
    }
    if (bpf_map_update_elem(map, &process->pid, &process->sources, BPF_ANY) < 0 && !explained) {
        feed_note("some samples will have no queue (%s): a session follows the queues of at most "
                  "%d processes; narrow the target",
                  strerror(errno), QUEUE_PROCESSES_MAX);
        explained = true;
    }
}

static bool on_message(struct message *message)
{
    if (message->type != MESSAGE_QUEUE_SOURCES)
        return false;
    const struct process_queues *process = MESSAGE_BODY(message, struct process_queues);
    if (process)
        set_sources(process);
    return true;
}

const struct feature queues_part = {.arm = arm, .on_mapping = on_mapping, .on_message = on_message};
