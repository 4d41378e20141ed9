#include "daemon/capture/perf/cpus.h"

#include "proto/util/file.h"

#include <bpf/libbpf.h>

int cpus_possible(void)
{
    int count = libbpf_num_possible_cpus();
    return count > 0 ? count : (int)sysconf(_SC_NPROCESSORS_CONF);
}

/* A CPU that cannot be unplugged has no such file. */
static bool is_online(int cpu)
{
    AUTO_FREE char *folder = xasprintf("/sys/devices/system/cpu/cpu%d", cpu);
    AUTO_FREE char *path = xasprintf("%s/online", folder);
    AUTO_BUFFER struct buffer text = {0};
    if (file_read(path, KIB, &text) < 0)
        return access(folder, F_OK) == 0;
    return buffer_string(&text)[0] == '1';
}

int cpus_add(cpu_opener *open, void *user, struct error *error)
{
    for (int cpu = 0; cpu < cpus_possible(); cpu++)
        if (is_online(cpu) && open(cpu, user, error) < 0)
            return error_code(error);
    return 0;
}

void cpus_remove(cpu_opener *open, void *user)
{
}
