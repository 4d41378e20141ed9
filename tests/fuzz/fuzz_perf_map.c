/* A perf map or a jitdump, and the demangling of whatever the former names. */
#include "daemon/code/name/demangle.h"
#include "daemon/code/name/jit_dump.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(perf_map_done) struct perf_map map = {0};
    REQUIRE(perf_map_parse(&map, (const char *)data, size, 4 * KIB) <= size);
    CLEANUP(jit_dump_done) struct jit_dump dump = {0};
    jit_dump_read(&dump, (struct bytes){data, size / 2}, 4 * KIB);
    jit_dump_read(&dump, (struct bytes){data, size}, 4 * KIB);
    AUTO_BUFFER struct buffer demangled = {0};
    for (uint64_t address = 0x7f0000; address < 0x7f0200; address += 0x10) {
        uint64_t start = 0;
        const char *name = perf_map_find(&map, address, &start);
        REQUIRE(!name || start <= address);
        demangle_append(name ?: "", &demangled);
        demangle_append_suffix(name ?: "", &demangled);
        jit_dump_find_line(&dump, address, &(struct source_place){0});
    }
    return 0;
}
