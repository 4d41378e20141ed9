/* Passes records and messages on to the stages of the samplers. */
#include "daemon/ipc/queues.h"
#include "daemon/worker/analyse/analysis.h"
#include "daemon/worker/analyse/pet.h"
#include "daemon/worker/analyse/queue_sources.h"
#include "daemon/worker/analyse/state.h"

static void on_record(const struct raw_header *record, size_t size)
{
    state_on_record(record);
    pet_on_record(record);
    queue_sources_on_record(record);
}

static void on_watermark(uint64_t time)
{
    if (time == UINT64_MAX)
        pet_finish();
    else
        queue_sources_send();
}

static void on_message(struct message *message)
{
    if (message->type != MESSAGE_QUEUE_MAPPING)
        return;
    queue_sources_on_mapping((const struct raw_mapping *)message->data);
    queue_sources_send();
}

const struct analyser sampling_analyser = {
    .on_record = on_record, .on_watermark = on_watermark, .on_message = on_message};
