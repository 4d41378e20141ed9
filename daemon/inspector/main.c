/* kperfd-inspector PID is the work of `kperfctl doctor -p`. This process has its user's rights, so
 * it only opens the files that PID maps; sandboxed children read them. For kperfd-inspector --list
 * PATH ADDRESS..., see listing.h. On failure it prints why, and its exit status is an enum
 * error_kind. */
#include "daemon/code/runtime/runtimes.h"
#include "daemon/host/jit_advice.h"
#include "daemon/host/maps.h"
#include "daemon/host/root.h"
#include "daemon/inspector/listing.h"
#include "daemon/inspector/report.h"
#include "daemon/ipc/tracking.h"
#include "proto/base/table.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

struct scan {
    struct inspected_process process;
    struct modules modules;
    struct roots roots;
    struct table seen;
    bool has_generated_code;
};

static bool is_hosts_file(int fd, const char *path)
{
    struct stat mapped;
    struct stat ours;
    return fstat(fd, &mapped) == 0 && stat(path, &ours) == 0 && mapped.st_ino == ours.st_ino &&
           mapped.st_dev == ours.st_dev;
}

static int locate(const struct scan *scan, const struct mapped_file *mapped)
{
    return locate_mapped_file((struct opener){root_open}, scan->process.proc, scan->process.root,
                              mapped);
}

static void on_mapping(const struct mapped_file *mapped, void *user)
{
    struct scan *scan = user;
    if (text_after(mapped->path, PROBE_PAGE_PREFIX))
        return;
    if (path_is_jit_dump(mapped->path)) {
        close_fd(&scan->process.dump);
        scan->process.dump = locate(scan, mapped);
        scan->process.site.process.has_dump = scan->process.dump >= 0;
        return;
    }
    struct module *module = module_of_mapping(&scan->modules, 0, mapped->path);
    bool is_new = false;
    scan->has_generated_code |= !module;
    if (module)
        table_insert(&scan->seen, mapped->path, strlen(mapped->path), 0, &is_new);
    if (!is_new)
        return;
    AUTO_CLOSE int path_fd = mapped->inode ? locate(scan, mapped) : -1;
    AUTO_CLOSE int fd = path_fd >= 0 ? path_reopen(path_fd) : -1;
    if (fd >= 0)
        module->name_image = image_map(fd);
    report_file(&scan->process, module, is_hosts_file(fd, module->path));
    image_unmap(&module->name_image);
}

static int inspect(pid_t pid, struct error *error)
{
    AUTO_CLOSE int proc = maps_open_process(pid, NULL);
    if (proc < 0)
        return error_set(error, ERROR_NOT_FOUND, "there is no process %d", pid);
    AUTO_CLOSE int program = openat(proc, "exe", O_PATH | O_CLOEXEC);
    if (program < 0 && errno == ENOENT)
        return error_set(error, ERROR_NOT_FOUND,
                         "process %d has no modules: it has exited, or is a kernel thread", pid);
    if (program < 0)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "this user may not look into process %d; run this as root", pid);

    struct scan scan = {0};
    scan.process = (struct inspected_process){proc, root_of_process(&scan.roots, proc),
                                              root_of_self(&scan.roots)};
    scan.process.dump = -1;
    scan.process.tmp = perf_map_site_read(proc, &scan.process.site);
    modules_init(&scan.modules, runtimes);
    report_heading(pid, &scan.process);
    maps_read(proc, on_mapping, &scan);
    if (scan.has_generated_code || jit_advice_for(&scan.process.site.process)->always_generates)
        report_generated_code(&scan.process, module_new_generated(&scan.modules, pid));
    return 0;
}

int main(int argc, char **argv)
{
    uint64_t pid = 0;
    bool lists = argc > 2 && text_equal(argv[1], "--list");
    if (!lists && (argc != 2 || text_parse_uint(argv[1], INT32_MAX, &pid) < 0)) {
        fputs("this is a part of kperfd; run `kperfctl doctor -p PID`\n", stderr);
        return ERROR_INVALID_CONFIG;
    }
    elf_version(EV_CURRENT);
    struct error error;
    int result = lists ? listing_print(argv[2], argv + 3, &error) : inspect((pid_t)pid, &error);
    if (result < 0)
        fprintf(stderr, "%s\n", error.message);
    /* In the sandbox, nothing more may be done. */
    _exit(result < 0 ? (int)error.kind : EXIT_SUCCESS);
}
