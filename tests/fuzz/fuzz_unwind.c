/* The unwinder, on arbitrary registers and stack bytes over the real C library and some generated
 * code. Each word of the input has a tag that can turn it into a pointer, or no walk would get far.
 */
#include "daemon/code/runtime/runtimes.h"
#include "daemon/code/unwind/unwind.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>
#include <sys/stat.h>

#define LIBRARY "/lib/x86_64-linux-gnu/libc.so.6"
#define CODE_START 0x7f0000000000U
#define GENERATED_START 0x10000U
#define STACK_START 0x7ffc00000000U

static struct modules modules;
static struct unwinder *unwinder;
static struct address_space space;
static uint64_t code_size;

static void map_code(void)
{
    elf_version(EV_CURRENT);
    modules_init(&modules, runtimes);
    unwinder = unwinder_new(&modules, NULL);
    AUTO_CLOSE int fd = open(LIBRARY, O_RDONLY);
    struct stat status;
    REQUIRE(fstat(fd, &status) == 0);
    code_size = status.st_size;
    module_add_file(&modules, 1, LIBRARY, fd);
    space_map(&space, &(struct mapping){CODE_START, CODE_START + code_size, CODE_START,
                                        module_of_file(&modules, 1)});
    space_map(&space, &(struct mapping){GENERATED_START, 2 * GENERATED_START, 0,
                                        module_new_generated(&modules, 1)});
}

static uint64_t read_word(const uint8_t *data, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, data, sizeof(word));
    switch (word >> 61) {
    case 1:
    case 2:
        return CODE_START + (uint32_t)word % code_size;
    case 3:
        return GENERATED_START + word % GENERATED_START;
    case 4:
        return STACK_START + word % size;
    default:
        return word;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct raw_capture raw = {.n_segments = 1};
    size_t n_words = size / sizeof(uint64_t);
    if (n_words <= REGISTER_COUNT)
        return 0;
    if (code_size == 0)
        map_code();

    size_t length = (n_words - REGISTER_COUNT) * sizeof(uint64_t);
    AUTO_FREE struct raw_segment *segment = xcalloc(1, sizeof(*segment) + length);
    segment->address = STACK_START;
    segment->length = length;
    for (size_t i = 0; i < n_words; i++) {
        __u64 *words =
            i < REGISTER_COUNT ? raw.registers + i : (__u64 *)segment->bytes + i - REGISTER_COUNT;
        *words = read_word(data + i * sizeof(uint64_t), size);
    }
    raw.flags = data[0];
    raw.stack_top = STACK_START + length;
    if (data[1] != 0xff)
        raw.registers[REGISTER_SP] = STACK_START + data[1] / 8 * sizeof(uint64_t);

    AUTO_FREE struct capture *capture = xmalloc(sizeof(*capture) + sizeof(segment));
    capture->raw = &raw;
    capture->n_segments = 1;
    capture->segments[0] = segment;
    const struct callchain *chain = unwind(unwinder, &space, capture);
    REQUIRE(chain->n_locations - chain->n_async <= USER_DEPTH_MAX && chain->end < STACK_END_COUNT);
    return 0;
}
