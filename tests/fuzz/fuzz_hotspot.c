/* HotSpot's code cache, methods and tables of structures. */
#include "daemon/code/runtime/hotspot/hotspot.c" /* NOLINT(bugprone-suspicious-include) */
#include "tests/fuzz/process.h"

#define VARIABLES (BASE + 0x10)
#define COLLECTOR (BASE + 0x50)
#define HEAP (BASE + 0x60)
#define SEGMENT_MAP (BASE + 0x90)
#define NAMES (BASE + 0xa0)
#define TABLES (BASE + 0x100)
#define METHOD (BASE + 0x200)
#define CONSTANT (BASE + 0x210)
#define POOL (BASE + 0x280)
#define CLASS (BASE + 0x2c0)
#define SYMBOLS (BASE + 0x300)
#define CODE (BASE + 0x400)
/* Each blob has a block of two segments, and its code in the second. */
#define BLOB(number) (CODE + 0x200 * (uint64_t)(number) + 8)
#define BODY(number) (BLOB(number) - 8 + 0x100)

static const struct jvm planted = {.fields = {
                                       [JVM_CODE_HEAPS] = VARIABLES,
                                       [JVM_CODE_LOW] = VARIABLES + 8,
                                       [JVM_CODE_HIGH] = VARIABLES + 16,
                                       [JVM_CALL_STUB_RETURN] = VARIABLES + 24,
                                       [JVM_COLLECTOR] = COLLECTOR,
                                       [JVM_COLLECTOR_COUNT] = 16,
                                       [JVM_ARRAY_DATA] = 8,
                                       [JVM_HEAP_MAP] = 16,
                                       [JVM_HEAP_SHIFT] = 24,
                                       [JVM_SPACE_HIGH] = 8,
                                       [JVM_BLOCK_BYTES] = 8,
                                       [JVM_BLOB_SIZE] = 8,
                                       [JVM_BLOB_FRAME_SIZE] = 12,
                                       [JVM_BLOB_FRAME_COMPLETE] = 16,
                                       [JVM_BLOB_CODE] = 24,
                                       [JVM_NMETHOD_METHOD] = 32,
                                       [JVM_NMETHOD_ID] = 40,
                                       [JVM_NMETHOD_ORIGINAL_PC] = 44,
                                       [JVM_NMETHOD_STUBS] = 48,
                                       [JVM_NMETHOD_PCS] = 52,
                                       [JVM_NMETHOD_PCS_END] = 56,
                                       [JVM_NMETHOD_METADATA] = 60,
                                       [JVM_NMETHOD_SCOPES] = 64,
                                       [JVM_NMETHOD_DEOPT] = 72,
                                       [JVM_NMETHOD_DEOPT_HANDLE] = 80,
                                       [JVM_NMETHOD_IMMUTABLE] = 88,
                                       [JVM_BLOB_MUTABLE] = 88,
                                       [JVM_PC_BYTES] = 8,
                                       [JVM_PC_SCOPE] = 4,
                                       [JVM_CONST_WORDS] = 8,
                                       [JVM_CONST_FLAGS] = 12,
                                       [JVM_CONST_CODE_SIZE] = 14,
                                       [JVM_CONST_NAME] = 16,
                                       [JVM_CONST_SIGNATURE] = 18,
                                       [JVM_CONST_BYTES] = 24,
                                       [JVM_POOL_SOURCE] = 8,
                                       [JVM_POOL_BYTES] = 16,
                                       [JVM_CLASS_NAME] = 8,
                                       [JVM_SYMBOL_LENGTH] = 4,
                                       [JVM_SYMBOL_BODY] = 6,
                                   }};

static int version_of(uint8_t variant)
{
    return known_versions[variant % ARRAY_LENGTH(known_versions)];
}

static uint64_t plant_symbol(uint64_t number, const char *text)
{
    uint64_t symbol = SYMBOLS + 0x30 * number;
    PUT(uint16_t, symbol + 4, strlen(text));
    put_bytes(symbol + 6, text, strlen(text));
    return symbol;
}

static void plant_method(void)
{
    PUT_WORDS(METHOD, CONSTANT);
    PUT_WORDS(CONSTANT, POOL, 8);
    PUT(uint16_t, CONSTANT + 12, 1, 8, 1, 2);
    PUT(uint8_t, CONSTANT + 32, 5, 4 << 3 | 2, 0xff, 5, 5);
    PUT_WORDS(POOL, CLASS, 3, 0, plant_symbol(0, "total"), plant_symbol(1, "(I[La/B;)V"),
              plant_symbol(2, "Cart.java"));
    PUT_WORDS(CLASS, POOL, plant_symbol(3, "shop/Cart+0x7f"));
}

static void plant_blob(int version, int number, const char *name, uint32_t n_words)
{
    uint64_t blob = BLOB(number);
    uint64_t base = version < JVM_SPLIT_VERSION ? blob : 0;
    uint8_t zero = version > 17;
    put_bytes(NAMES + 0x10 * (uint64_t)number, name, strlen(name));
    PUT_WORDS(blob - 8, 1, NAMES + 0x10 * (uint64_t)number);
    PUT(uint32_t, blob + 8, 0x1f8, n_words, 4);
    PUT_WORDS(blob + 24, base + 0xf8, METHOD);
    PUT(uint32_t, blob + 40, 1, 0, 0x1e0, 0x70, 0x80, 0x68);
    PUT_WORDS(blob + 64, base + 0x80, base + 0x1f0, base + 0x1f4, blob, 0, METHOD);
    /* At the call's return, the method is inlined into itself. */
    PUT(uint32_t, blob + 0x70, 0, 0, 13, 4);
    PUT(uint8_t, blob + 0x81, zero, zero + 1, zero + 1, zero + 1, zero + 1, zero + 6);
    /* push, sub, nops, call, leave, ret */
    PUT(uint8_t, BODY(number), 0x55, 0x48, 0x83, 0xec, 0x10, 0x90, 0x90, 0x90, 0xe8, 0, 0, 0, 0,
        0xc9, 0xc3);
}

static const struct runtime *plant(uint8_t variant)
{
    /* The code cache is so large that no read is too late for Java 17, however slow the run. */
    PUT_WORDS(VARIABLES, VARIABLES + 32, CODE, LIBRARY, BODY(3) + 13, 1, VARIABLES + 48, HEAP);
    PUT_WORDS(COLLECTOR, COLLECTOR, 1);
    PUT_WORDS(HEAP, CODE, BLOB(4), SEGMENT_MAP, 8);
    PUT(uint8_t, SEGMENT_MAP, 0, 1, 0, 1, 0, 1, 0, 1, 0xff);
    PUT_WORDS(TABLES, TABLES + 16, TABLES + 0x70, TABLES + 0xc0, TABLES + 0xd0, 0, 0, 8, 0);
    PUT_WORDS(TABLES + 0x70, TABLES + 0xc0, 0, 0, 0, 16);
    PUT_TEXT(TABLES + 0xc0, "PcDesc");
    PUT_TEXT(TABLES + 0xd0, "_pc_offset");
    plant_method();
    plant_blob(version_of(variant), 0, "nmethod", 4);
    plant_blob(version_of(variant), 1, "Interpreter", 0);
    plant_blob(version_of(variant), 2, "adapters", 0);
    plant_blob(version_of(variant), 3, "stubs", 0);

    PUT_REGISTER(REGISTER_IP, BODY(0) + 6);
    PUT_REGISTER(REGISTER_SP, STACK);
    PUT_WORDS(STACK + 16, STACK + 0x80, BODY(1) + 13);
    PUT_WORDS(STACK + 0x40, CONSTANT + 24 + 5, 0, 0, 0, 0, METHOD, 0, STACK + 0xa0, STACK + 0xc0,
              BODY(3) + 13);
    PUT_WORDS(STACK + 0xc0, 0, LIBRARY + 8);
    return &hotspot_runtime;
}

static void *attach_planted(uint8_t variant, struct remote *remote, struct walk *walk)
{
    struct hotspot file = {.jvm = planted};
    file.jvm.version = version_of(variant);
    remote_begin(remote, clock_now());
    jvm_read_fields(&(struct jvm){remote, .version = file.jvm.version},
                    (struct jvm_tables){TABLES, TABLES + 8});
    return attach(&file, 0, remote);
}

static const char *expected(uint8_t variant)
{
    return "shop.Cart.total:7 shop.Cart.total:5 shop.Cart.total:7 stubs:0 ";
}
