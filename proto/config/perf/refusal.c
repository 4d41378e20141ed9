#include "proto/config/perf/refusal.h"

#include "proto/base/file.h"
#include "proto/config/perf/attr.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <linux/hw_breakpoint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define PMU_FOLDER "/sys/bus/event_source/devices/"

static long read_setting(const char *path, long fallback)
{
    AUTO_BUFFER struct buffer text = {0};
    if (file_read(path, KIB, &text) < 0 || text.length == 0)
        return fallback;
    return strtol(buffer_string(&text), NULL, 10);
}

static bool has_capability(int capability)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

void perf_machine_read(struct perf_machine *machine)
{
    *machine = (struct perf_machine){
        .paranoid = (int)read_setting("/proc/sys/kernel/perf_event_paranoid", PARANOID_UNKNOWN),
        .max_sample_rate = read_setting("/proc/sys/kernel/perf_event_max_sample_rate", 0),
        .max_stack = read_setting("/proc/sys/kernel/perf_event_max_stack", 0),
        .has_counters =
            access(PMU_FOLDER "cpu", F_OK) == 0 || access(PMU_FOLDER "cpu_core", F_OK) == 0,
        .privileged = has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN),
        .filtered = prctl(PR_GET_SECCOMP) > 0,
    };
}

static bool needs_counters(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
           attr->type == PERF_TYPE_RAW;
}

/* The highest perf_event_paranoid under which anyone may make the call, and why. */
static int highest_paranoid(const struct perf_refusal *refusal, const char **what)
{
    const struct perf_event_attr *attr = refusal->attr;
    if (attr->type == PERF_TYPE_TRACEPOINT && (attr->sample_type & PERF_SAMPLE_RAW)) {
        *what = "reading a tracepoint's data";
        return -1;
    }
    if (refusal->pid == -1) {
        *what = "watching a whole CPU";
        return 0;
    }
    bool kernel_chain =
        (attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_kernel;
    if (!attr->exclude_kernel || kernel_chain) {
        *what = "measuring the kernel";
        return 1;
    }
    *what = "every perf event";
    return 2;
}

static int explain_denial(const struct perf_refusal *refusal, const struct perf_machine *machine,
                          struct error *cause)
{
    const char *what;
    int highest = highest_paranoid(refusal, &what);
    if (!machine->privileged && machine->paranoid != PARANOID_UNKNOWN &&
        machine->paranoid > highest)
        return error_set(cause, ERROR_PERMISSION_DENIED,
                         "kernel.perf_event_paranoid is %d, which keeps %s for privileged users; "
                         "use the kperfd service, run as root, or run "
                         "`sysctl kernel.perf_event_paranoid=%d`",
                         machine->paranoid, what, highest);
    if (refusal->number == EPERM && machine->filtered)
        return error_set(cause, ERROR_PERMISSION_DENIED,
                         "a seccomp filter, such as a container's, may forbid the call; give the "
                         "container CAP_PERFMON, or use the host's kperfd service");
    if (!machine->privileged && refusal->pid > 0)
        return error_set(cause, ERROR_PERMISSION_DENIED,
                         "process %d belongs to another user or is not dumpable; profile it as "
                         "root",
                         refusal->pid);
    if (!machine->privileged)
        return error_set(cause, ERROR_PERMISSION_DENIED,
                         "this event needs CAP_PERFMON; use the kperfd service, or run as root");
    return error_set(cause, ERROR_PERMISSION_DENIED,
                     "a user namespace, kernel lockdown or a security module overrides this "
                     "process's privileges; run on the host, and look in `dmesg` for a denial");
}

static int explain_breakpoint(const struct perf_event_attr *attr, struct error *cause)
{
    uint64_t length = attr->bp_len;
    if (attr->bp_type == HW_BREAKPOINT_R)
        return error_set(cause, ERROR_INVALID_CONFIG,
                         "this processor cannot watch reads alone; use rw");
    if (attr->bp_type == HW_BREAKPOINT_X && length != sizeof(long))
        return error_set(cause, ERROR_INVALID_CONFIG, "an x breakpoint must have length %zu",
                         sizeof(long));
    if (length == 0 || length > HW_BREAKPOINT_LEN_8 || (length & (length - 1)))
        return error_set(cause, ERROR_INVALID_CONFIG,
                         "a breakpoint cannot cover %" PRIu64 " bytes; use 1, 2, 4 or 8", length);
    if (attr->bp_type != HW_BREAKPOINT_X && attr->bp_addr % length != 0)
        return error_set(cause, ERROR_INVALID_CONFIG,
                         "address %#llx is not a multiple of the length %" PRIu64
                         "; align it or watch fewer bytes",
                         attr->bp_addr, length);
    return error_set(cause, ERROR_INVALID_CONFIG,
                     "address %#llx cannot be watched; give an address in the target's memory",
                     attr->bp_addr);
}

static int explain_absence(const struct perf_event_attr *attr, const struct perf_machine *machine,
                           struct error *cause)
{
    if (needs_counters(attr) && !machine->has_counters)
        return error_set(cause, ERROR_UNSUPPORTED,
                         "this machine exposes no hardware counters, as is usual in a virtual "
                         "machine; turn on its virtual PMU, or use a software event such as "
                         "cpu-clock");
    if (attr->precise_ip)
        return error_set(cause, ERROR_UNSUPPORTED,
                         "this event cannot be sampled that precisely; lower precise_ip");
    if (needs_counters(attr))
        return error_set(cause, ERROR_UNSUPPORTED,
                         "this CPU cannot count or sample that event; choose another from "
                         "`kperfctl events`");
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return error_set(cause, ERROR_NOT_FOUND,
                         "no tracepoint has id %llu; ids change with the kernel, so look it up "
                         "again",
                         attr->config);
    return error_set(cause, ERROR_UNSUPPORTED,
                     "this kernel lacks that event or one of its options; choose another from "
                     "`kperfctl events`");
}

static int explain_invalid(const struct perf_refusal *refusal, const struct perf_machine *machine,
                           struct error *cause)
{
    const struct perf_event_attr *attr = refusal->attr;
    if (attr->freq && machine->max_sample_rate && attr->sample_freq > machine->max_sample_rate)
        return error_set(cause, ERROR_LIMIT_EXCEEDED,
                         "%llu Hz is over kernel.perf_event_max_sample_rate (%" PRIu64
                         "); lower the rate or raise that setting",
                         attr->sample_freq, machine->max_sample_rate);
    if (!attr->freq && attr->sample_period > INT64_MAX)
        return error_set(cause, ERROR_INVALID_CONFIG, "the period must be below 2^63; lower it");
    if (refusal->cpu >= sysconf(_SC_NPROCESSORS_CONF))
        return error_set(cause, ERROR_NOT_FOUND, "there is no CPU %d; `lscpu` lists them",
                         refusal->cpu);
    if (attr->type == PERF_TYPE_BREAKPOINT)
        return explain_breakpoint(attr, cause);
    return explain_absence(attr, machine, cause);
}

static int explain_cause(const struct perf_refusal *refusal, const struct perf_machine *machine,
                         struct error *cause)
{
    switch (refusal->number) {
    case EACCES:
    case EPERM:
        return explain_denial(refusal, machine, cause);
    case EINVAL:
        return explain_invalid(refusal, machine, cause);
    case ENODEV:
        if (refusal->cpu >= 0 && !needs_counters(refusal->attr))
            return error_set(cause, ERROR_NOT_FOUND, "CPU %d is offline; `chcpu -e %d` starts it",
                             refusal->cpu, refusal->cpu);
        return explain_absence(refusal->attr, machine, cause);
    case ENOENT:
    case ENXIO:
    case EOPNOTSUPP:
        return explain_absence(refusal->attr, machine, cause);
    case ENOSYS:
        return error_set(cause, ERROR_UNSUPPORTED,
                         "the kernel or a sandbox has no perf events; use a kernel built with "
                         "CONFIG_PERF_EVENTS");
    case E2BIG:
        return error_set(cause, ERROR_UNSUPPORTED,
                         "this kernel takes an attribute of %u bytes; clear the fields beyond "
                         "that, or use a newer kernel",
                         refusal->wanted_size);
    case ESRCH:
        return error_set(cause, ERROR_NOT_FOUND, "process %d has exited; choose one that runs",
                         refusal->pid);
    case EMFILE:
    case ENFILE:
        return error_set(cause, ERROR_LIMIT_EXCEEDED,
                         "each event needs a descriptor for each CPU; raise `ulimit -n`");
    case ENOSPC:
        return error_set(cause, ERROR_LIMIT_EXCEEDED,
                         "the CPU's four debug registers are taken; remove a breakpoint, here or "
                         "in another session or debugger");
    case EOVERFLOW:
        return error_set(cause, ERROR_LIMIT_EXCEEDED,
                         "%u frames is over kernel.perf_event_max_stack (%" PRIu64
                         "); lower the depth or raise that setting",
                         refusal->attr->sample_max_stack, machine->max_stack);
    case EBUSY:
        return error_set(cause, ERROR_BUSY,
                         "another profiler holds the counters exclusively; stop it and try again");
    case ENOMEM:
        return error_set(cause, ERROR_LIMIT_EXCEEDED,
                         "the kernel is short of memory; free some, or ask for fewer events");
    default:
        return error_set(cause, ERROR_INTERNAL,
                         "the cause is unknown; `kperfctl doctor` shows what works here");
    }
}

int perf_refusal_explain(const struct perf_refusal *refusal, const struct perf_machine *machine,
                         struct error *error)
{
    AUTO_BUFFER struct buffer form = {0};
    uint32_t wanted_size = refusal->number == E2BIG ? refusal->wanted_size : 0;
    uint8_t bytes[ATTR_BYTES_MAX] = {0};
    memcpy(bytes, refusal->attr, sizeof(*refusal->attr));
    if (attr_format_refused(&form, bytes, sizeof(bytes), wanted_size, error) < 0)
        buffer_printf(&form, "{size=%u, ...}", refusal->attr->size);
    explain_cause(refusal, machine, error);
    return error_prefix(error, "perf_event_open(%s) failed with %s", buffer_string(&form),
                        strerrorname_np(refusal->number) ?: "an unknown errno");
}
