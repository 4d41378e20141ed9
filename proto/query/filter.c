#include "proto/query/filter.h"

#include "proto/base/text.h"

#include <sys/param.h>

static bool names_number(const char *text, uint64_t number)
{
    uint64_t value = 0;
    return text_parse_uint(text, UINT64_MAX, &value) == 0 && value == number;
}

bool filter_accepts_thread(const struct filter *filter, const struct stream_thread *thread)
{
    if (filter->process && !(thread && names_number(filter->process, thread->pid)))
        return false;
    return !filter->thread || (thread && (text_equal(filter->thread, thread->comm) ||
                                          names_number(filter->thread, thread->tid)));
}

static bool accepts_queue(const struct filter *filter, const struct queue *queue)
{
    return !filter->queue || (queue && (text_equal(filter->queue, queue->name) ||
                                        names_number(filter->queue, queue->serial)));
}

bool filter_accepts_key(const struct filter *filter, const struct sample_key *key)
{
    if (filter->state == (key->off_cpu ? FILTER_ON_CPU : FILTER_OFF_CPU))
        return false;
    if (filter->measure && !text_equal(filter->measure, key->measure->name))
        return false;
    return filter_accepts_thread(filter, key->thread) && accepts_queue(filter, key->queue);
}

bool filter_accepts_time(const struct filter *filter, uint64_t end, uint64_t length)
{
    return end >= filter->from && (filter->to == 0 || end - MIN(end, length) < filter->to);
}

bool filter_apply(const struct filter *filter, struct sample *sample)
{
    uint64_t length = sample->key.off_cpu && sample->key.measure->is_time ? sample->weight : 0;
    if (!filter_accepts_key(filter, &sample->key) ||
        !filter_accepts_time(filter, sample->time, length))
        return false;
    if (length == 0)
        return true;
    if (filter->to != 0 && sample->time > filter->to) {
        sample->weight -= sample->time - filter->to;
        sample->time = filter->to;
    }
    if (filter->from != 0)
        sample->weight = MIN(sample->weight, sample->time - filter->from);
    return sample->weight > 0;
}
