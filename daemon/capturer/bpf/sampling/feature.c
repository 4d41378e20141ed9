/* Passes each of the backend's hooks on to the parts of the sampling feature. */
#include "daemon/capturer/bpf/sampling/parts.h"

static const struct feature *const parts[] = {&counters_part, &system_part, &queues_part,
                                              &lazy_part, &pet_part};

static int select_programs(struct error *error)
{
    ARRAY_FOREACH (part, parts, ARRAY_LENGTH(parts))
        if ((*part)->select && (*part)->select(error) < 0)
            return error_code(error);
    return 0;
}

static int arm(struct error *error)
{
    ARRAY_FOREACH (part, parts, ARRAY_LENGTH(parts))
        if ((*part)->arm(error) < 0)
            return error_code(error);
    if (!capturer.running) {
        struct sampling_settings *settings = &kernel_side->bss->sampling;
        settings->start = clock_now();
        settings->previous_round = settings->start;
        settings->previous_full_round = settings->start;
    }
    return 0;
}

static void disarm(void)
{
    ARRAY_FOREACH (part, parts, ARRAY_LENGTH(parts))
        if ((*part)->disarm)
            (*part)->disarm();
}

static void on_mapping(const struct tracked_mapping *mapping)
{
    queues_part.on_mapping(mapping);
}

static bool on_message(struct message *message)
{
    return queues_part.on_message(message);
}

const struct feature sampling_feature = {.select = select_programs,
                                         .arm = arm,
                                         .disarm = disarm,
                                         .on_mapping = on_mapping,
                                         .on_message = on_message};
