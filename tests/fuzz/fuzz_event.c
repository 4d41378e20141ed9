/* The event syntax, with its conditions. */
#include "proto/config/events/spec.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_EVENT_SPEC struct event_spec spec = {0};
    struct error error = {0};
    REQUIRE(event_spec_parse(text, &spec, &error) >= 0 || error.message[0] != '\0');
    return 0;
}
