/* Has the kernel name one of its own addresses. The capturer runs it; it is attached to nothing. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

__u64 address;
char description[1024];

SEC("syscall")
int describe(void *context)
{
    static const char format[] = "%pS";
    __u64 arguments[] = {address};
    return bpf_snprintf(description, sizeof(description), format, arguments, sizeof(arguments)) < 0;
}
