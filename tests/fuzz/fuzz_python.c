/* CPython's frames and code objects. */
#include "daemon/code/runtime/python/python.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/fuzz/process.h"

/* Each part of the excerpt has its length in the byte before it. */
#define PART(part) (BASE + 0x100 * (1 + (uint64_t)(part)))
#define KEY 7

static const struct python_version *version_of(uint8_t variant)
{
    return python_version_find(9 + variant % 6);
}

static void plant_string(const struct python_version *version, int part, const char *text)
{
    PUT_WORDS(PART(part) + PYTHON_OBJECT_LENGTH, strlen(text), 0, 0x64);
    put_bytes(PART(part) + version->kernel.ascii_data, text, strlen(text));
    PUT(uint8_t, PART(part) - 1, version->kernel.ascii_data + strlen(text));
}

static const struct runtime *plant(uint8_t variant)
{
    static const uint8_t tables[][4] = {[LINES_BY_START] = {0, 2, 8, 1},
                                        [LINES_BY_RANGE] = {8, 2, 8, 1},
                                        [LINES_LOCATIONS] = {0xeb, 4, 0xe8, 2}};
    const struct python_version *version = version_of(variant);
    plant_string(version, PYTHON_NAME, "total");
    plant_string(version, PYTHON_FILE, "cart.py");
    PUT_WORDS(PART(PYTHON_LINES) + PYTHON_OBJECT_LENGTH, sizeof(*tables));
    put_bytes(PART(PYTHON_LINES) + PYTHON_BYTES_DATA, tables[version->lines], sizeof(*tables));
    PUT(uint8_t, PART(PYTHON_LINES) - 1, PYTHON_BYTES_DATA + sizeof(*tables));
    PUT_WORDS(PART(PYTHON_TYPE) + 32, version->code_size);
    PUT(uint32_t, PART(PYTHON_CODE) + version->first_line, 10);
    PUT(uint8_t, PART(PYTHON_TYPE) - 1, PYTHON_HEAD_BYTES);
    PUT(uint8_t, PART(PYTHON_CODE) - 1, PYTHON_HEAD_BYTES);

    PUT_WORDS(COPIED_FRAMES, KEY, STACK + 8,
              version->lines == LINES_LOCATIONS ? version->code_size : 0);
    PUT_REGISTER(REGISTER_IP, LIBRARY + 1);
    PUT_REGISTER(REGISTER_SP, STACK);
    PUT_REGISTER(REGISTER_FP, STACK + 16);
    PUT_WORDS(STACK + 16, STACK + 48, BASE + 8, 0, LIBRARY + 8, 0, LIBRARY + 8);
    return &python_runtime;
}

static void *attach_planted(uint8_t variant, struct remote *remote, struct walk *walk)
{
    for (uint32_t part = 0; part < PYTHON_PART_COUNT; part++) {
        const uint8_t *bytes = memory + (PART(part) - BASE);
        AUTO_FREE struct raw_excerpt *raw = xmalloc(sizeof(*raw) + bytes[-1]);
        *raw = (struct raw_excerpt){.key = KEY, .part = part, .length = bytes[-1]};
        memcpy(raw->bytes, bytes, raw->length);
        excerpts_add(&walk->excerpts, raw, NULL);
    }
    return attach(&(struct python){.version = version_of(variant), .evaluator = {{0, 16}}}, 0,
                  remote);
}

static const char *expected(uint8_t variant)
{
    return "total:12 ";
}
