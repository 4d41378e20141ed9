/* Answers `latency.get`. */
#include "daemon/worker/analyse/latency.h"
#include "daemon/worker/publish/publisher.h"

static bool on_request(const struct output_request *request, struct output *output)
{
    if (request->kind != OUTPUT_LATENCY)
        return false;
    CLEANUP(latency_figures_done) struct latency_figures figures = {0};
    latency_copy_latest(&figures);
    figures.config = publisher_config->latency;
    json_open(&output->filling, NULL, '{');
    latency_figures_put_json(&output->filling, "result", &figures);
    json_close(&output->filling, '}');
    buffer_append_char(&output->filling, '\n');
    output->closing = true;
    return true;
}

const struct observer latency_observer = {.on_request = on_request};
