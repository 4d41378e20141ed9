/* Answers `latency.get`. */
#include "daemon/worker/publish/publisher.h"

static void on_request(void *user, const char *text, struct output *output)
{
    struct publisher *publisher = user;
    CLEANUP(latency_figures_done) struct latency_figures figures = {0};
    handoff_get_latency(publisher->handoff, &figures);
    figures.config = publisher->config->latency;
    json_open(&output->filling, NULL, '{');
    latency_figures_put_json(&output->filling, "result", &figures);
    json_close(&output->filling, '}');
    buffer_append_char(&output->filling, '\n');
    output->closing = true;
}

const struct observer latency_observer = {.serves = OUTPUT_LATENCY, .on_request = on_request};
