/* Stops real programs at random, and compares our walk of each stack with plain libunwind's. */
#include "daemon/code/runtime/runtimes.h"
#include "daemon/code/unwind/unwind.h"
#include "daemon/worker/track/track.h"
#include "proto/base/memory.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define STOPS 60
#define STACK_BYTES_MAX (2 * MIB)

static struct modules modules;
static struct unwinder *unwinder;
static struct tracker tracker = {&modules};

struct target {
    pid_t pid;
    uint64_t stack_end;
    size_t n_compared;
};

static void add_mapping(struct target *target, const struct raw_mapping *line, const char *path)
{
    static uint32_t last_file;
    AUTO_FREE struct raw_mapping *raw = xcalloc(1, sizeof(*raw) + strlen(path) + 1);
    *raw = *line;
    memcpy(raw->path, path, strlen(path));
    raw->header = (struct raw_header){.kind = RAW_MAPPING, .thread.pid = target->pid};
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    if (fd >= 0)
        module_add_file(&modules, raw->file = ++last_file, path, fd);
    track_record(&tracker, &raw->header);
    module_forget_file(&modules, raw->file);
}

static void read_maps(struct target *target)
{
    AUTO_FREE char *name = xasprintf("/proc/%d/maps", target->pid);
    AUTO_FCLOSE FILE *maps = fopen(name, "r");
    assert_non_null(maps);
    for (char line[1024]; fgets(line, sizeof(line), maps);) {
        struct raw_mapping raw = {0};
        char permissions[5];
        char path[1024] = "";
        assert_true(sscanf(line, "%llx-%llx %4s %llx %*s %*s %1023s", &raw.start, &raw.end,
                           permissions, &raw.offset, path) >= 4);
        if (strcmp(path, "[stack]") == 0)
            target->stack_end = raw.end;
        if (permissions[2] == 'x' && !space_find(track_space(&tracker, target->pid), raw.start))
            add_mapping(target, &raw, path);
    }
}

static const struct callchain *walk_by_rules(const struct target *target)
{
    struct user_regs_struct r;
    assert_int_equal(ptrace(PTRACE_GETREGS, target->pid, NULL, &r), 0);
    struct raw_capture raw = {.registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp,
                                            r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15,
                                            r.rip}};
    uint64_t start = r.rsp - ARCH_RED_ZONE;
    size_t size = target->stack_end - start;
    assert_in_range(size, 1, STACK_BYTES_MAX);
    AUTO_FREE struct raw_segment *segment = xmalloc(sizeof(*segment) + size);
    *segment = (struct raw_segment){.address = start, .length = size};
    assert_int_equal(process_vm_readv(target->pid, &(struct iovec){segment->bytes, size}, 1,
                                      &(struct iovec){(void *)start, size}, 1, 0),
                     size);
    AUTO_FREE struct capture *capture = xmalloc(sizeof(*capture) + sizeof(struct raw_segment *));
    *capture = (struct capture){.raw = &raw, .n_segments = 1};
    capture->segments[0] = segment;
    return unwind(unwinder, track_space(&tracker, target->pid), capture);
}

/* libunwind guesses where there is no table, so the comparison ends at such a frame. */
static bool has_table(unw_cursor_t *cursor, uint64_t address)
{
    unw_proc_info_t info;
    return unw_get_proc_info(cursor, &info) == 0 && info.start_ip <= address &&
           address < info.end_ip && info.end_ip - info.start_ip > 1;
}

static void compare_stacks(struct target *target, unw_addr_space_t space, void *context)
{
    const struct callchain *chain = walk_by_rules(target);
    unw_cursor_t cursor;
    assert_int_equal(unw_init_remote(&cursor, space, context), 0);
    for (size_t i = 0;; i++) {
        unw_word_t address = 0;
        assert_int_equal(unw_get_reg(&cursor, UNW_REG_IP, &address), 0);
        address -= i > 0;
        const struct mapping *mapping = space_find(track_space(&tracker, target->pid), address);
        assert_non_null(mapping);
        assert_true(i < chain->n_locations);
        assert_ptr_equal(chain->locations[i].module, mapping->module);
        assert_int_equal(chain->locations[i].address, address - mapping->bias);
        target->n_compared++;
        if (!has_table(&cursor, address))
            return;
        if (unw_step(&cursor) <= 0) {
            assert_int_equal(chain->n_locations, i + 1);
            assert_int_equal(chain->end, STACK_END_ROOT);
            return;
        }
    }
}

/* The shell runs COMMAND in its own place, and is stopped at that exec. */
static pid_t start(const char *command)
{
    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execl("/bin/bash", "bash", "-c", command, NULL);
        _exit(EXIT_FAILURE);
    }
    for (int status = 0, n_execs = 0; n_execs < 2;) {
        assert_int_equal(waitpid(pid, &status, 0), pid);
        assert_true(WIFSTOPPED(status));
        n_execs += WSTOPSIG(status) == SIGTRAP;
        ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL);
        ptrace(PTRACE_CONT, pid, NULL, NULL);
    }
    return pid;
}

/* Goes on until it has compared LEAST frames. */
static void compare_program(const char *command, size_t least)
{
    struct target target = {.pid = start(command)};
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    void *context = _UPT_create(target.pid);
    uint64_t seed = 1;
    for (int stop = 0; stop < STOPS || target.n_compared < least; stop++) {
        usleep(500 + next_random(&seed) % 3000);
        int status = 0;
        kill(target.pid, SIGSTOP);
        assert_int_equal(waitpid(target.pid, &status, 0), target.pid);
        assert_true(WIFSTOPPED(status));
        read_maps(&target);
        compare_stacks(&target, space, context);
        ptrace(PTRACE_CONT, target.pid, NULL, NULL);
    }
    kill(target.pid, SIGKILL);
    waitpid(target.pid, NULL, 0);
    _UPT_destroy(context);
    unw_destroy_addr_space(space);
    track_record(&tracker,
                 &(struct raw_header){.kind = RAW_PROCESS_EXIT, .thread.pid = target.pid});
}

static void test_xz(void **state)
{
    compare_program("exec xz -T1 </dev/urandom >/dev/null", 1000);
}

static void test_python_recursion(void **state)
{
    compare_program("exec /usr/bin/python3 -c 'def descend(depth):\n"
                    "    while depth == 0: sum(number * number for number in range(20000))\n"
                    "    return sum(map(descend, [depth - 1]))\n"
                    "descend(60)'",
                    15000);
}

static void test_gcc(void **state)
{
    compare_program("exec $(gcc -print-prog-name=cc1) -quiet -O2 -o /dev/null <(seq 10000 | sed "
                    "'s/.*/int f&(int *a, int n) { int t = &; while (n--) t += a[n] % &; "
                    "return t; }/')",
                    2500);
}

int main(void)
{
    elf_version(EV_CURRENT);
    modules_init(&modules, runtimes);
    unwinder = unwinder_new(&modules, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_xz),
        cmocka_unit_test(test_python_recursion),
        cmocka_unit_test(test_gcc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
