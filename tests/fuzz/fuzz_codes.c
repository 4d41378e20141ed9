/* A codes file. */
#include "proto/query/latency/codes.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(codes_done) struct codes codes = {0};
    struct error error;
    if (codes_parse(&codes, (const char *)data, size, &error) == 0)
        REQUIRE(strlen(codes_find(&codes, 0x21010004) ?: "") <= CODES_NAME_MAX);
    return 0;
}
