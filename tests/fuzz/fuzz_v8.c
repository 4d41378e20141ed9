/* V8's functions, strings, scripts and compiled code. */
#include "daemon/code/runtime/v8/v8.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/fuzz/process.h"

#define NUMBER(value) ((uint64_t)(value) << 32)
#define INSTRUCTIONS (BASE + 0xc20)

enum {
    JOINED = 0x29,
    NARROW = 0x28,
    WIDE = 0x20,
    SLICE = 0x2b,
    SHARED = 0x100,
    SCOPE,
    SCRIPT,
    ODDBALL,
    HEADER,
    OTHER,
};

static const struct v8_build build = {
    13,
    6,
    {SHARED, SCOPE, SCRIPT, ODDBALL, HEADER, 8, 16, 24, 5, 31, 3, 7, 8},
    {32, 8, 8, 16, 56, true, true}};
static uint64_t next_object;

/* Its map is just before it, so that a change of type is as likely as any other. */
static uint64_t plant_object(uint16_t type, const void *contents, size_t size)
{
    uint64_t object = next_object + 8;
    PUT(uint16_t, object - 4, type);
    PUT_WORDS(object, object - 16 + V8_OBJECT_TAG);
    put_bytes(object + 8, contents, size);
    next_object = object + 8 + size;
    return object + V8_OBJECT_TAG;
}

#define OBJECT(type, ...) \
    plant_object(type, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

/* Of up to 32 bytes, for a string or an array of bytes. */
static uint64_t plant_bytes(uint16_t type, const void *bytes, size_t size)
{
    uint64_t words[5] = {NUMBER(size)};
    memcpy(words + 1, bytes, size);
    return plant_object(type, words, sizeof(words));
}

#define BYTES(type, text) plant_bytes(type, text, sizeof(text) - 1)

static uint64_t plant_function(uint64_t name, uint64_t script, int position)
{
    uint64_t scope = OBJECT(SCOPE, 0, 0, 0, NUMBER(position), 0, name, 0, name);
    return OBJECT(SHARED, name, scope, script);
}

static void plant_code(bool is_maglev, uint64_t outer, uint64_t inner)
{
    uint64_t recipes = BYTES(OTHER, "\x0e\0\4\4\1\0\2\0\0\1\0\0\0\0\x0e\x0e\4\4\x2e\1\0\0\0\0");
    uint64_t tables =
        OBJECT(OTHER, NUMBER(15), recipes, NUMBER(1), 0, OBJECT(OTHER, NUMBER(1), inner | 2), 0, 0,
               0, OBJECT(OTHER, outer), OBJECT(OTHER, NUMBER(16), 2, 0), NUMBER(16), 0, 0, 0,
               NUMBER(14), NUMBER(16));
    uint64_t code = OBJECT(OTHER, tables, BYTES(OTHER, "\0\x80\x80\x80\x80\x10"), 0, 0, 0,
                           NUMBER(is_maglev ? 11 : 12), 24);
    uint64_t header = OBJECT(HEADER, 0);
    PUT_WORDS(INSTRUCTIONS - 32, header - 16, code);
    /* nop, a branch to the exit, ret */
    PUT(uint8_t, INSTRUCTIONS, 0x90, 0x70, 13, 0xc3);
    PUT(uint32_t, INSTRUCTIONS + 24, 0, 1, 0x93, 0, 0x0109);
}

static const struct runtime *plant(uint8_t variant)
{
    next_object = BASE + 16;
    uint64_t source = OBJECT(JOINED, NUMBER(8), BYTES(NARROW, "a\r\nb"),
                             OBJECT(SLICE, NUMBER(4), OBJECT(WIDE, NUMBER(4), 0x62002028000a), 0));
    uint64_t script =
        OBJECT(SCRIPT, source, BYTES(NARROW, "file:///a%20b.js"), 0, 0, 0, 0, 0, NUMBER(1));
    uint64_t outer = plant_function(BYTES(NARROW, "outer"), script, 3);
    uint64_t inner = plant_function(BYTES(NARROW, "inner"), script, 5);
    uint64_t closure = OBJECT(OTHER, outer);
    plant_code(variant % 2, outer, inner);

    PUT_REGISTER(REGISTER_IP, INSTRUCTIONS);
    PUT_REGISTER(REGISTER_SP, STACK);
    PUT_REGISTER(REGISTER_FP, STACK + 16);
    PUT_WORDS(STACK, closure, closure, STACK + 0x60, LIBRARY + 8);
    PUT_WORDS(STACK + 0x38, NUMBER(9), closure, 0, closure, closure, 0, LIBRARY + 8);
    PUT_WORDS(COPIED_FRAMES, outer, STACK + 16, 0, inner, STACK + 0x60);
    return &v8_runtime;
}

static void *attach_planted(uint8_t variant, struct remote *remote, struct walk *walk)
{
    return attach(&(struct v8){.heap.build = build}, 0, remote);
}

static const char *expected(uint8_t variant)
{
    return "inner:3 outer:2 inner:3 ";
}
