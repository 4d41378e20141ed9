#include "proto/config/events/counter.h"

#include "proto/base/nearest.h"
#include "proto/base/text.h"

#include <linux/perf_event.h>
#include <pthread.h>

#define RAW_DIGITS_MAX 16

static const struct counter_name plain[] = {
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
};

static const char *const caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = "L1-dcache", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache",
    [PERF_COUNT_HW_CACHE_LL] = "LLC",        [PERF_COUNT_HW_CACHE_DTLB] = "dTLB",
    [PERF_COUNT_HW_CACHE_ITLB] = "iTLB",     [PERF_COUNT_HW_CACHE_BPU] = "branch",
    [PERF_COUNT_HW_CACHE_NODE] = "node",
};

/* By operation, then by result: access or miss. */
static const char *const outcomes[][2] = {
    [PERF_COUNT_HW_CACHE_OP_READ] = {"loads", "load-misses"},
    [PERF_COUNT_HW_CACHE_OP_WRITE] = {"stores", "store-misses"},
    [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"prefetches", "prefetch-misses"},
};

/* Process-wide: a constant table, made on first use. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct counter_name
    names[ARRAY_LENGTH(plain) + ARRAY_LENGTH(caches) * ARRAY_LENGTH(outcomes) * 2];

static void fill_names(void)
{
    memcpy(names, plain, sizeof(plain));
    struct counter_name *next = names + ARRAY_LENGTH(plain);
    for (size_t cache = 0; cache < ARRAY_LENGTH(caches); cache++) {
        for (size_t i = 0; i < ARRAY_LENGTH(outcomes) * 2; i++, next++) {
            size_t operation = i / 2;
            size_t result = i % 2;
            snprintf(next->name, sizeof(next->name), "%s-%s", caches[cache],
                     outcomes[operation][result]);
            next->type = PERF_TYPE_HW_CACHE;
            next->config = cache | operation << 8 | result << 16;
        }
    }
}

const struct counter_name *counter_names(size_t *count)
{
    pthread_once(&once, fill_names);
    *count = ARRAY_LENGTH(names);
    return names;
}

int counter_parse(const char *name, uint32_t *type, uint64_t *config, struct error *error)
{
    size_t n_digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (n_digits > 0 && n_digits <= RAW_DIGITS_MAX && name[n_digits + 1] == '\0') {
        *type = PERF_TYPE_RAW;
        *config = strtoull(name + 1, NULL, 16);
        return 0;
    }

    size_t count = 0;
    const struct counter_name *known = counter_names(&count);
    ARRAY_FOREACH (counter, known, count) {
        if (text_equal(counter->name, name)) {
            *type = counter->type;
            *config = counter->config;
            return 0;
        }
    }
    struct nearest nearest = {.wanted = name};
    ARRAY_FOREACH (counter, known, count)
        nearest_offer(&nearest, counter->name);
    return error_set(error, ERROR_INVALID_CONFIG, "unknown counter \"%.80s\"; %s", name,
                     nearest_describe(&nearest));
}
