#include "proto/config/perf/fields.h"

#include <linux/perf_event.h>

#define NAMES(prefix, ...)                                                                        \
    {                                                                                             \
        prefix, (const char *const[]){__VA_ARGS__}, ARRAY_LENGTH(((const char *[]){__VA_ARGS__})) \
    }

static const struct attr_names type_names =
    NAMES("PERF_TYPE_", "HARDWARE", "SOFTWARE", "TRACEPOINT", "HW_CACHE", "RAW", "BREAKPOINT");

const struct attr_names attr_size_names = NAMES(
    "PERF_ATTR_SIZE_", [64] = "VER0", [72] = "VER1", [80] = "VER2", [96] = "VER3", [104] = "VER4",
    [112] = "VER5", [120] = "VER6", [128] = "VER7", [136] = "VER8", [144] = "VER9");

const struct attr_names attr_hardware_names =
    NAMES("PERF_COUNT_HW_", "CPU_CYCLES", "INSTRUCTIONS", "CACHE_REFERENCES", "CACHE_MISSES",
          "BRANCH_INSTRUCTIONS", "BRANCH_MISSES", "BUS_CYCLES", "STALLED_CYCLES_FRONTEND",
          "STALLED_CYCLES_BACKEND", "REF_CPU_CYCLES");

const struct attr_names attr_software_names =
    NAMES("PERF_COUNT_SW_", "CPU_CLOCK", "TASK_CLOCK", "PAGE_FAULTS", "CONTEXT_SWITCHES",
          "CPU_MIGRATIONS", "PAGE_FAULTS_MIN", "PAGE_FAULTS_MAJ", "ALIGNMENT_FAULTS",
          "EMULATION_FAULTS", "DUMMY", "BPF_OUTPUT", "CGROUP_SWITCHES");

const struct attr_names attr_cache_names =
    NAMES("PERF_COUNT_HW_CACHE_", "L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE");
const struct attr_names attr_cache_operation_names =
    NAMES("PERF_COUNT_HW_CACHE_OP_", "READ", "WRITE", "PREFETCH");
const struct attr_names attr_cache_result_names =
    NAMES("PERF_COUNT_HW_CACHE_RESULT_", "ACCESS", "MISS");

static const struct attr_names sample_names =
    NAMES("PERF_SAMPLE_", "IP", "TID", "TIME", "ADDR", "READ", "CALLCHAIN", "ID", "CPU", "PERIOD",
          "STREAM_ID", "RAW", "BRANCH_STACK", "REGS_USER", "STACK_USER", "WEIGHT", "DATA_SRC",
          "IDENTIFIER", "TRANSACTION", "REGS_INTR", "PHYS_ADDR", "AUX", "CGROUP", "DATA_PAGE_SIZE",
          "CODE_PAGE_SIZE", "WEIGHT_STRUCT");

static const struct attr_names read_names =
    NAMES("PERF_FORMAT_", "TOTAL_TIME_ENABLED", "TOTAL_TIME_RUNNING", "ID", "GROUP", "LOST");

static const struct attr_names branch_names =
    NAMES("PERF_SAMPLE_BRANCH_", "USER", "KERNEL", "HV", "ANY", "ANY_CALL", "ANY_RETURN",
          "IND_CALL", "ABORT_TX", "IN_TX", "NO_TX", "COND", "CALL_STACK", "IND_JUMP", "CALL",
          "NO_FLAGS", "NO_CYCLES", "TYPE_SAVE", "HW_INDEX", "PRIV_SAVE", "COUNTERS");

static const struct attr_names breakpoint_names =
    NAMES("HW_BREAKPOINT_", "EMPTY", "R", "W", "RW", "X");

static const struct attr_names clock_names =
    NAMES("CLOCK_", "REALTIME", "MONOTONIC", "PROCESS_CPUTIME_ID", "THREAD_CPUTIME_ID",
          "MONOTONIC_RAW", "REALTIME_COARSE", "MONOTONIC_COARSE", "BOOTTIME", "REALTIME_ALARM",
          "BOOTTIME_ALARM", "SGI_CYCLE", "TAI");

const char *const attr_precision_meanings[4] = {"arbitrary skid", "constant skid",
                                                "requested to have 0 skid", "must have 0 skid"};

#define BYTES(offset, size) (offset) * 8, (size)*8
#define FLAG_BITS(bit, count) 40 * 8 + (bit), count
#define FLAG(bit) FLAG_BITS(bit, 1), NOTATION_BIT
#define AUX_BITS(bit, count) 116 * 8 + (bit), count

const struct attr_field attr_fields[] = {
    {"type", BYTES(0, 4), NOTATION_CHOICE, &type_names},
    {"size", BYTES(4, 4), NOTATION_SIZE, &attr_size_names},
    {"config", BYTES(8, 8), NOTATION_CONFIG},
    {"sample_freq", BYTES(16, 8), NOTATION_DECIMAL, NULL, WHEN_FREQUENCY},
    {"sample_period", BYTES(16, 8), NOTATION_DECIMAL, NULL, WHEN_FREQUENCY, true},
    {"sample_type", BYTES(24, 8), NOTATION_FLAGS, &sample_names},
    {"read_format", BYTES(32, 8), NOTATION_FLAGS, &read_names},
    {"disabled", FLAG(0)},
    {"inherit", FLAG(1)},
    {"pinned", FLAG(2)},
    {"exclusive", FLAG(3)},
    {"exclude_user", FLAG(4)},
    {"exclude_kernel", FLAG(5)},
    {"exclude_hv", FLAG(6)},
    {"exclude_idle", FLAG(7)},
    {"mmap", FLAG(8)},
    {"comm", FLAG(9)},
    {"freq", FLAG(10)},
    {"inherit_stat", FLAG(11)},
    {"enable_on_exec", FLAG(12)},
    {"task", FLAG(13)},
    {"watermark", FLAG(14)},
    {"precise_ip", FLAG_BITS(15, 2), NOTATION_PRECISION},
    {"mmap_data", FLAG(17)},
    {"sample_id_all", FLAG(18)},
    {"exclude_host", FLAG(19)},
    {"exclude_guest", FLAG(20)},
    {"exclude_callchain_kernel", FLAG(21)},
    {"exclude_callchain_user", FLAG(22)},
    {"mmap2", FLAG(23)},
    {"comm_exec", FLAG(24)},
    {"use_clockid", FLAG(25)},
    {"context_switch", FLAG(26)},
    {"write_backward", FLAG(27)},
    {"namespaces", FLAG(28)},
    {"ksymbol", FLAG(29)},
    {"bpf_event", FLAG(30)},
    {"aux_output", FLAG(31)},
    {"cgroup", FLAG(32)},
    {"text_poke", FLAG(33)},
    {"build_id", FLAG(34)},
    {"inherit_thread", FLAG(35)},
    {"remove_on_exec", FLAG(36)},
    {"sigtrap", FLAG(37)},
    {"defer_callchain", FLAG(38)},
    {"defer_output", FLAG(39)},
    {"__reserved_1", FLAG_BITS(40, 24), NOTATION_HEX, NULL, WHEN_NOT_ZERO},
    {"wakeup_watermark", BYTES(48, 4), NOTATION_DECIMAL, NULL, WHEN_WATERMARK},
    {"wakeup_events", BYTES(48, 4), NOTATION_DECIMAL, NULL, WHEN_WATERMARK, true},
    {"bp_type", BYTES(52, 4), NOTATION_CHOICE, &breakpoint_names, WHEN_BREAKPOINT},
    {"bp_addr", BYTES(56, 8), NOTATION_HEX, NULL, WHEN_BREAKPOINT},
    {"config1", BYTES(56, 8), NOTATION_HEX, NULL, WHEN_BREAKPOINT, true},
    {"bp_len", BYTES(64, 8), NOTATION_DECIMAL, NULL, WHEN_BREAKPOINT},
    {"config2", BYTES(64, 8), NOTATION_HEX, NULL, WHEN_BREAKPOINT, true},
    {"branch_sample_type", BYTES(72, 8), NOTATION_FLAGS, &branch_names, WHEN_BRANCH_STACK},
    {"sample_regs_user", BYTES(80, 8), NOTATION_HEX},
    {"sample_stack_user", BYTES(88, 4), NOTATION_HEX, NULL, WHEN_USER_STACK},
    {"clockid", BYTES(92, 4), NOTATION_CHOICE, &clock_names, WHEN_CLOCK},
    {"sample_regs_intr", BYTES(96, 8), NOTATION_HEX},
    {"aux_watermark", BYTES(104, 4), NOTATION_DECIMAL},
    {"sample_max_stack", BYTES(108, 2), NOTATION_DECIMAL},
    {"__reserved_2", BYTES(110, 2), NOTATION_HEX, NULL, WHEN_NOT_ZERO},
    {"aux_sample_size", BYTES(112, 4), NOTATION_DECIMAL},
    {"aux_start_paused", AUX_BITS(0, 1), NOTATION_BIT},
    {"aux_pause", AUX_BITS(1, 1), NOTATION_BIT},
    {"aux_resume", AUX_BITS(2, 1), NOTATION_BIT},
    {"__reserved_3", AUX_BITS(3, 29), NOTATION_HEX, NULL, WHEN_NOT_ZERO},
    {"sig_data", BYTES(120, 8), NOTATION_HEX},
    {"config3", BYTES(128, 8), NOTATION_HEX},
    {"config4", BYTES(136, 8), NOTATION_HEX},
};
const size_t n_attr_fields = ARRAY_LENGTH(attr_fields);

/* The fields that decide about others are all old enough to be in any header. */
static struct perf_event_attr first_version(const struct attr_view *view)
{
    struct perf_event_attr attr = {0};
    memcpy(&attr, view->bytes, PERF_ATTR_SIZE_VER0);
    return attr;
}

uint32_t attr_view_type(const struct attr_view *view)
{
    return first_version(view).type;
}

uint64_t attr_field_value(const struct attr_field *field, const struct attr_view *view)
{
    uint64_t word;
    memcpy(&word, view->bytes + field->first_bit / 64 * sizeof(word), sizeof(word));
    return (word >> field->first_bit % 64) & (UINT64_MAX >> (64 - field->n_bits));
}

static bool condition_holds(const struct attr_field *field, const struct attr_view *view)
{
    struct perf_event_attr attr = first_version(view);
    switch (field->condition) {
    case WHEN_NOT_ZERO:
        return attr_field_value(field, view) != 0;
    case WHEN_FREQUENCY:
        return attr.freq;
    case WHEN_WATERMARK:
        return attr.watermark;
    case WHEN_BREAKPOINT:
        return attr.type == PERF_TYPE_BREAKPOINT;
    case WHEN_BRANCH_STACK:
        return attr.sample_type & PERF_SAMPLE_BRANCH_STACK;
    case WHEN_USER_STACK:
        return attr.sample_type & PERF_SAMPLE_STACK_USER;
    case WHEN_CLOCK:
        return attr.use_clockid;
    default:
        return true;
    }
}

/* The kernel accepts a size that ends inside a field, and reads the rest of that field as zero. */
bool attr_field_is_in_force(const struct attr_field *field, const struct attr_view *view)
{
    return field->first_bit / 8 < view->size && condition_holds(field, view) != field->negated;
}
