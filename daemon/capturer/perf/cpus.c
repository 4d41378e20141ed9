#include "daemon/capturer/perf/cpus.h"

#include "daemon/capturer/feed.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <bpf/libbpf.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#define UEVENT_KERNEL_GROUP 1
#define UEVENT_CPU_ONLINE "online@/devices/system/cpu/cpu"

struct per_cpu {
    cpu_opener *open;
    void *user;
};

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

/* A perf event stays silent once its CPU has been unplugged, so each is opened afresh. */
static void reopen(struct cpus *cpus, int cpu)
{
    struct error error;
    for (size_t i = 0; cpus->capturer->running && i < cpus->n_openers && is_online(cpu); i++)
        if (cpus->openers[i].open(cpu, cpus->openers[i].user, &error) < 0)
            feed_note(cpus->capturer,
                      "CPU %d came online, and some of its samples will be missing: %s", cpu,
                      error.message);
}

static void on_uevent(evutil_socket_t fd, short events, void *user)
{
    struct cpus *cpus = user;
    char text[128] = {0};
    struct sockaddr_nl sender = {0};
    socklen_t size = sizeof(sender);
    if (recvfrom(fd, text, sizeof(text) - 1, 0, (struct sockaddr *)&sender, &size) < 0) {
        bool missed_some = errno == ENOBUFS;
        for (int cpu = 0; missed_some && cpu < cpus_possible(); cpu++)
            reopen(cpus, cpu);
        return;
    }
    const char *number = sender.nl_pid == 0 ? text_after(text, UEVENT_CPU_ONLINE) : NULL;
    uint64_t cpu = 0;
    if (number && text_parse_uint(number, cpus_possible() - 1, &cpu) == 0)
        reopen(cpus, (int)cpu);
}

static void watch_hotplug(struct cpus *cpus)
{
    if (cpus->is_watching)
        return;
    cpus->is_watching = true;
    AUTO_CLOSE int fd =
        socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = UEVENT_KERNEL_GROUP};
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        feed_note(cpus->capturer,
                  "cannot watch for CPUs coming online (%s), so those will not be sampled",
                  strerror(errno));
    else
        event_add(
            event_new(cpus->capturer->loop, take_fd(&fd), EV_READ | EV_PERSIST, on_uevent, cpus),
            NULL);
}

int cpus_add(struct cpus *cpus, cpu_opener *open, void *user, struct error *error)
{
    watch_hotplug(cpus);
    /* A CPU may be unplugged between the check and the call. */
    for (int cpu = 0; cpu < cpus_possible(); cpu++)
        if (is_online(cpu) && open(cpu, user, error) < 0 && is_online(cpu))
            return error_code(error);
    *ARRAY_PUSH(cpus->openers, cpus->n_openers, cpus->openers_capacity) =
        (struct per_cpu){open, user};
    return 0;
}

void cpus_remove(struct cpus *cpus, cpu_opener *open, void *user)
{
    size_t kept = 0;
    ARRAY_FOREACH (opener, cpus->openers, cpus->n_openers)
        if (opener->open != open || opener->user != user)
            cpus->openers[kept++] = *opener;
    cpus->n_openers = kept;
}
