/* A made-up process for the fuzzers of runtimes. Each plants sound structures in its memory, which
 * the input then overwrites as it likes: random bytes alone would not get past the first check. */
#pragma once

#include "daemon/code/module/remote.h"
#include "daemon/code/unwind/unwind.h"
#include "daemon/ipc/channel.h"
#include "daemon/reader/serve.h"
#include "tests/fuzz/fuzz.h"

#include <err.h>
#include <pthread.h>
#include <sys/mman.h>

/* Its memory, all of which counts as code too. A capture's stack and frames come from it. */
#define BASE UINT64_C(0x100000)
#define MEMORY_BYTES 4096
#define REGISTERS (BASE + 0xd00)
#define COPIED_FRAMES (BASE + 0xda0)
#define COPIED_FRAMES_COUNT 4
#define STACK (BASE + 0xe00)
#define STACK_BYTES 0x200
/* The runtime's own file. */
#define LIBRARY (UINT64_C(1) << 40)

static uint8_t memory[MEMORY_BYTES];

/* What each fuzzer gives. VARIANT chooses among the versions that it knows. */
static const struct runtime *plant(uint8_t variant);
static void *attach_planted(uint8_t variant, struct remote *remote, struct walk *walk);
/* The functions that the planted stack has, innermost first. */
static const char *expected(uint8_t variant);

static void put_bytes(uint64_t address, const void *bytes, size_t size)
{
    if (address - BASE <= MEMORY_BYTES - size)
        memcpy(memory + (address - BASE), bytes, size);
}

#define PUT(type, address, ...) \
    put_bytes(address, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))
#define PUT_WORDS(address, ...) PUT(uint64_t, address, __VA_ARGS__)
#define PUT_TEXT(address, text) put_bytes(address, text, sizeof(text))
#define PUT_REGISTER(name, value) PUT_WORDS(REGISTERS + (name) * sizeof(uint64_t), value)

/* Each change is a place, a kind and a value. */
static void overwrite(const uint8_t *data, size_t size)
{
    struct __attribute__((packed)) {
        uint16_t offset;
        uint8_t kind;
        uint64_t value;
    } change;
    for (; size >= sizeof(change); data += sizeof(change), size -= sizeof(change)) {
        memcpy(&change, data, sizeof(change));
        uint64_t address = BASE + change.offset % MEMORY_BYTES;
        uint64_t value = change.value;
        uint64_t pointer = BASE + value % MEMORY_BYTES / 8 * 8 + change.kind % 2;
        if (change.kind % 8 < 4)
            put_bytes(address, &value, 1U << change.kind % 4);
        else
            PUT_WORDS(address / 8 * 8, change.kind % 8 < 6 ? pointer : value << 56 >> 24);
    }
}

static struct {
    int memory;
    int ends[2];
    struct modules modules;
    const struct runtime *runtimes[2];
    struct unwinder *unwinder;
    struct module library;
    struct address_space space;
} process;

static void *serve(void *unused)
{
    reader_serve(process.ends[0], process.memory, -1);
    return NULL;
}

static void start_process(const struct runtime *runtime)
{
    pthread_t reader;
    process.memory = memfd_create("memory", MFD_CLOEXEC);
    REQUIRE(channel_pair(process.ends) == 0 && pthread_create(&reader, NULL, serve, NULL) == 0);
    process.runtimes[0] = runtime;
    modules_init(&process.modules, process.runtimes);
    process.unwinder = unwinder_new(&process.modules, NULL);
    process.library =
        (struct module){MODULE_FILE, .name = "runtime", .has_tables = true, .runtime = {runtime}};
    space_map(&process.space, &(struct mapping){BASE, BASE + MEMORY_BYTES, 0,
                                                module_new_generated(&process.modules, 1)});
    space_map(&process.space, &(struct mapping){LIBRARY, 2 * LIBRARY, LIBRARY, &process.library});
}

static struct raw_segment *segment_new(uint64_t address, uint64_t from, size_t length)
{
    struct raw_segment *segment = xmalloc(sizeof(*segment) + length);
    *segment = (struct raw_segment){.address = address, .length = length};
    memcpy(segment->bytes, memory + (from - BASE), length);
    return segment;
}

static void show_memory(void)
{
    REQUIRE(pwrite(process.memory, memory, sizeof(memory), BASE) == sizeof(memory));
}

static void take_sample(enum language language, struct buffer *names)
{
    struct raw_capture raw = {{clock_now()}, .stack_top = STACK + STACK_BYTES};
    memcpy(raw.registers, memory + (REGISTERS - BASE), sizeof(raw.registers));
    AUTO_FREE struct capture *capture =
        xmalloc(sizeof(*capture) + (1 + COPIED_FRAMES_COUNT) * sizeof(void *));
    *capture = (struct capture){&raw, 1 + COPIED_FRAMES_COUNT};
    capture->segments[0] = segment_new(STACK, STACK, STACK_BYTES);
    for (size_t i = 0, size = sizeof(struct raw_runtime_frame); i < COPIED_FRAMES_COUNT; i++)
        capture->segments[1 + i] =
            segment_new(RUNTIME_SEGMENT_ADDRESS + language, COPIED_FRAMES + i * size, size);

    const struct callchain *chain = unwind(process.unwinder, &process.space, capture);
    REQUIRE(chain->n_locations <= WALK_LOCATIONS_MAX && chain->end < STACK_END_COUNT);
    ARRAY_FOREACH (location, chain->locations, chain->n_locations)
        for (const struct language_frame *frame =
                 location->module->kind == MODULE_LANGUAGE ? language_frame_at(*location) : NULL;
             frame; frame = frame->inlined_into)
            buffer_printf(names, "%s:%u ", frame->function, frame->line);
    for (size_t i = 0; i < capture->n_segments; i++)
        free((void *)capture->segments[i]);
}

/* The first byte chooses the version, and whether the sound memory is seen first. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    uint8_t variant = data[0] / 2;
    bool sees_both = data[0] % 2;
    memset(memory, 0, sizeof(memory));
    const struct runtime *runtime = plant(variant);
    if (!process.unwinder)
        start_process(runtime);
    if (!sees_both)
        overwrite(data + 1, size - 1);
    show_memory();

    struct walk *walk = &process.unwinder->walk;
    struct remote remote = {dup(process.ends[1]), .was_opened = true};
    struct attachment attachment = {runtime, attach_planted(variant, &remote, walk), &remote};
    AUTO_BUFFER struct buffer names = {0};
    process.space.attached[runtime->language] = &attachment;
    walk->lexicons[runtime->language].bytes = LEXICON_BYTES_MAX;
    take_sample(runtime->language, &names);
    if (sees_both) {
        if (strcmp(buffer_string(&names), expected(variant)) != 0)
            errx(EXIT_FAILURE, "the planted stack reads \"%s\"", names.data);
        overwrite(data + 1, size - 1);
        show_memory();
        take_sample(runtime->language, &names);
    }
    process.space.attached[runtime->language] = NULL;
    runtime->detach(attachment.state);
    remote_done(&remote);
    excerpts_done(&walk->excerpts);
    for (struct module *module; (module = modules_take_retired(&process.modules));)
        module_release(module);
    return 0;
}
