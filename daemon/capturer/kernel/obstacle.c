#include "daemon/capturer/kernel/obstacle.h"

#include "daemon/capturer/kernel/types.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <bpf/bpf.h>
#include <sys/utsname.h>

#define LOCKDOWN_PATH "/sys/kernel/security/lockdown"
#define OLDEST_KERNEL "6.1"
#define LINE_SIZE 256

/* Process-wide: libbpf's log has one callback, which takes no pointer. */
static char first_warning[LINE_SIZE];
static char refused_program[LINE_SIZE];
static char verifier_reason[LINE_SIZE];

/* The reason is the last line before the statistics. */
static void read_verifier_log(char *log)
{
    static const char *const statistics[] = {"processed ", "verification time", "stack depth",
                                             "-- END"};
    for (const char *line; (line = strsep(&log, "\n"));) {
        ARRAY_FOREACH (start, statistics, ARRAY_LENGTH(statistics))
            if (text_after(line, *start))
                return;
        if (line[0] != '\0')
            snprintf(verifier_reason, sizeof(verifier_reason), "%s", line);
    }
}

static int on_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
    AUTO_FREE char *text = NULL;
    if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0)
        return 0;
    if (getenv("KPERF_BPF_LOG"))
        fputs(text, stderr);
    if (first_warning[0] == '\0')
        snprintf(first_warning, sizeof(first_warning), "%.*s", (int)strcspn(text, "\n"), text);
    char *log = strstr(text, "-- BEGIN PROG LOAD LOG --\n");
    if (log && sscanf(text, "libbpf: prog '%255[^']", refused_program) == 1)
        read_verifier_log(strchr(log, '\n'));
    return 0;
}

void obstacle_listen(void)
{
    first_warning[0] = '\0';
    verifier_reason[0] = '\0';
    libbpf_set_print(on_log);
}

/* An empty program that calls it is refused in any case, but for another reason if it is there. */
bool obstacle_lacks_helper(enum bpf_func_id helper)
{
    const struct bpf_insn code[] = {{.code = BPF_JMP | BPF_CALL, .imm = helper},
                                    {.code = BPF_JMP | BPF_EXIT}};
    char log[4 * KIB] = "";
    LIBBPF_OPTS(bpf_prog_load_opts, options, .log_level = 1, .log_buf = log,
                .log_size = sizeof(log));
    int fd =
        bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", code, ARRAY_LENGTH(code), &options);
    close_fd(&fd);
    return strstr(log, "unknown func") || strstr(log, "invalid func") ||
           strstr(log, "cannot use helper");
}

/* A container may not show the file, but only lockdown withholds this helper from root. */
static bool is_locked_down(void)
{
    AUTO_BUFFER struct buffer text = {0};
    if (file_read(LOCKDOWN_PATH, KIB, &text) < 0)
        return obstacle_lacks_helper(BPF_FUNC_probe_read_kernel);
    return strstr(buffer_string(&text), "[confidentiality]");
}

int obstacle_explain(int result, struct error *error)
{
    struct utsname system;
    uname(&system);
    if (strverscmp(system.release, OLDEST_KERNEL) < 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "this kernel is Linux %s, and kperfd's BPF programs need " OLDEST_KERNEL
                         " or later",
                         system.release);
    if (is_locked_down())
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "the kernel is in lockdown=confidentiality, which keeps BPF from reading "
                         "its memory; boot with lockdown=integrity");
    if (verifier_reason[0] != '\0')
        return error_set(error, ERROR_UNSUPPORTED,
                         "the verifier of Linux %s refused the BPF program %s (%s); report this "
                         "as a bug in kperfd, with the log that KPERF_BPF_LOG=1 makes it print",
                         system.release, refused_program, verifier_reason);
    if (result == -EPERM || result == -EACCES || result == -ENOSYS)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "kperfd has the capabilities for BPF, yet bpf() fails (%s): a container's "
                         "seccomp filter or a security module denies it, or the kernel lacks "
                         "CONFIG_BPF_SYSCALL; allow that call, or run on the host",
                         strerror(-result));
    if (access(KERNEL_TYPES_PATH, R_OK) < 0)
        return error_set(error, ERROR_UNSUPPORTED,
                         "there is no BTF at " KERNEL_TYPES_PATH "; use a kernel with "
                         "CONFIG_DEBUG_INFO_BTF, and in a container mount /sys");
    if (result == -ENOMEM)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "no memory for the session's BPF maps; lower \"buffer_bytes\"");
    return error_set(error, ERROR_UNSUPPORTED,
                     "cannot load the BPF programs (%s; %s); KPERF_BPF_LOG=1 makes kperfd print "
                     "libbpf's whole log",
                     strerror(-result), first_warning);
}
