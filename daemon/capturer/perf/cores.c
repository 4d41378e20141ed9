#include "daemon/capturer/perf/cores.h"

#include "proto/base/file.h"

#include <glob.h>
#include <stdbool.h>

#define CPU_LIST_MAX (64 * KIB)

/* LIST is like "0-7,16". */
static bool list_holds(char *list, long cpu)
{
    for (char *range; (range = strsep(&list, ","));) {
        char *end = NULL;
        long first = strtol(range, &end, 10);
        long last = *end == '-' ? strtol(end + 1, NULL, 10) : first;
        if (end != range && first <= cpu && cpu <= last)
            return true;
    }
    return false;
}

static char *read_in(const char *pmu, const char *name, struct buffer *text)
{
    AUTO_FREE char *path = xasprintf("%s/%s", pmu, name);
    buffer_clear(text);
    file_read(path, CPU_LIST_MAX, text);
    return buffer_string(text);
}

static struct perf_event_attr bound_to(struct perf_event_attr attr, uint32_t pmu_type)
{
    if (attr.type == PERF_TYPE_RAW)
        attr.type = pmu_type;
    else
        attr.config |= (uint64_t)pmu_type << PERF_PMU_TYPE_SHIFT;
    return attr;
}

size_t cores_spread(const char *pmus, const struct perf_event_attr *attr, int cpu,
                    struct perf_event_attr each[CORE_KINDS_MAX])
{
    each[0] = *attr;
    if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE &&
        attr->type != PERF_TYPE_RAW)
        return 1;
    AUTO_FREE char *pattern = xasprintf("%s/cpu_*", pmus);
    AUTO_BUFFER struct buffer text = {0};
    CLEANUP(globfree) glob_t kinds = {0};
    glob(pattern, 0, NULL, &kinds);
    size_t count = 0;
    ARRAY_FOREACH (pmu, kinds.gl_pathv, kinds.gl_pathc)
        if (count < CORE_KINDS_MAX && (cpu < 0 || list_holds(read_in(*pmu, "cpus", &text), cpu)))
            each[count++] = bound_to(*attr, strtoul(read_in(*pmu, "type", &text), NULL, 10));
    return count ?: 1;
}
