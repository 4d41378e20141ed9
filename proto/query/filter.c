#include "proto/query/filter.h"

#include "proto/base/text.h"

#include <sys/param.h>

int filter_set_window(struct filter *filter, struct moment start, struct moment end,
                      struct error *error)
{
    filter->start = start;
    filter->end = end;
    filter->needs_coverage = start.kind > MOMENT_FROM_START || end.kind > MOMENT_FROM_START;
    filter->from = filter->needs_coverage ? 0 : start.duration;
    filter->to = filter->needs_coverage ? 0 : end.duration;
    return moment_check_order(&start, &end, error);
}

bool filter_chooses(const struct filter *filter)
{
    return filter->pid || filter->process || filter->thread || filter_needs_times(filter) ||
           filter_needs_samples(filter) || filter_needs_stacks(filter);
}

bool filter_names_number(const char *wanted, uint64_t number)
{
    uint64_t value = 0;
    return !wanted || (text_parse_uint(wanted, UINT64_MAX, &value) == 0 && value == number);
}

/* The kernel keeps only the start of a long name. */
bool filter_names_task(const char *wanted, const char *comm)
{
    return !wanted || text_equal(wanted, comm) ||
           (strlen(comm) == THREAD_NAME_SIZE - 1 && text_after(wanted, comm));
}

bool filter_names_queue(const char *wanted, const struct queue *queue)
{
    return !wanted || (queue && (text_equal(wanted, queue->name) ||
                                 filter_names_number(wanted, queue->serial)));
}

bool filter_accepts_thread(const struct filter *filter, const struct stream_thread *thread)
{
    if (!thread)
        return !filter->pid && !filter->process && !filter->thread;
    return filter_names_number(filter->pid, thread->pid) &&
           filter_names_task(filter->process, thread->process) &&
           (filter_names_task(filter->thread, thread->comm) ||
            filter_names_number(filter->thread, thread->tid));
}

bool filter_accepts_key(const struct filter *filter, const struct sample_key *key)
{
    if (filter->state == (key->off_cpu ? FILTER_ON_CPU : FILTER_OFF_CPU))
        return false;
    if (filter->measure && !text_equal(filter->measure, key->measure->name))
        return false;
    return filter_accepts_thread(filter, key->thread) &&
           filter_names_queue(filter->queue, key->queue);
}

bool filter_accepts_time(const struct filter *filter, uint64_t end, uint64_t length)
{
    return end >= filter->from && (filter->to == 0 || end - MIN(end, length) < filter->to);
}
