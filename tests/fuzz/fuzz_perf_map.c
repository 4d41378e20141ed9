/* A perf map, and the demangling of whatever it names. */
#include "daemon/code/name/demangle.h"
#include "daemon/code/name/perf_map.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(perf_map_done) struct perf_map map = {0};
    REQUIRE(perf_map_parse(&map, (const char *)data, size, 4 * KIB) <= size);
    AUTO_BUFFER struct buffer demangled = {0};
    for (uint64_t address = 0x7f0000; address < 0x7f0200; address += 0x10) {
        uint64_t start = 0;
        const char *name = perf_map_find(&map, address, &start);
        REQUIRE(!name || start <= address);
        if (name)
            demangle_append(name, &demangled);
    }
    return 0;
}
