#include "daemon/capturer/kernel/programs.h"

#include "daemon/capturer/feed.h"
#include "daemon/capturer/kernel/hooks.h"
#include "daemon/capturer/kernel/obstacle.h"
#include "daemon/capturer/kernel/subset.h"
#include "proto/base/file.h"
#include "proto/base/table.h"
#include "proto/base/text.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#define ITERATOR_OUTPUT_MAX (64 * MIB)

struct program {
    struct bpf_program *loaded;
    struct bpf_link *link;
    bool wanted;
    const char *loss_without; /* null if the session cannot do without it */
    bool lacks_tracepoint;
};

static struct program *find(struct programs *programs, const char *name)
{
    return table_find(&programs->by_name, name, strlen(name));
}

void programs_begin(struct programs *programs)
{
    TABLE_FOREACH (struct program, program, &programs->by_name)
        program->wanted = false;
}

void programs_want_if_possible(struct programs *programs, const char *name,
                               const char *loss_without)
{
    struct program *program =
        table_insert(&programs->by_name, name, strlen(name), sizeof(*program), NULL);
    program->wanted = !program->lacks_tracepoint || !loss_without;
    program->loss_without = loss_without;
}

void programs_want(struct programs *programs, const char *name)
{
    programs_want_if_possible(programs, name, NULL);
}

void programs_want_pending(struct programs *programs)
{
    programs_want(programs, "pend_return");
    programs_want(programs, "pend_flush");
}

bool programs_is_wanted(struct programs *programs, const char *name)
{
    const struct program *program = find(programs, name);
    return program && program->wanted;
}

struct bpf_program *programs_find(struct programs *programs, const char *name)
{
    const struct program *program = find(programs, name);
    return program ? program->loaded : NULL;
}

static int prepare_maps(struct programs *programs, struct kperf_bpf *object)
{
    /* It is large, and only this program uses it. */
    bpf_map__set_autocreate(object->maps.open_calls,
                            bpf_program__autoload(object->progs.event_uprobe));
    if (!programs->capturer->kernel_side)
        return bpf_map__set_max_entries(object->maps.ring,
                                        programs->capturer->config->buffer_bytes);
    struct bpf_map *first = NULL;
    for (struct bpf_map *map = NULL; (map = bpf_object__next_map(object->obj, map));) {
        first = bpf_object__next_map(programs->capturer->kernel_side->obj, first);
        int result =
            map == object->maps.open_calls ? 0 : bpf_map__reuse_fd(map, bpf_map__fd(first));
        if (result < 0)
            return result;
    }
    return 0;
}

static bool is_missing(const struct program *program)
{
    return program && program->wanted && !program->loaded;
}

static int do_without(struct programs *programs, struct program *program, const char *tracepoint,
                      struct error *error)
{
    if (!program->loss_without)
        return error_set(error, ERROR_UNSUPPORTED,
                         "this kernel has no tracepoint %s, which the session needs; "
                         "`kperfctl doctor` shows what works without it",
                         tracepoint);
    feed_note(programs->capturer, "this kernel has no tracepoint %s, so %s", tracepoint,
              program->loss_without);
    program->lacks_tracepoint = true;
    program->wanted = false;
    return 0;
}

static int choose_programs(struct programs *programs, struct kperf_bpf *object, struct error *error)
{
    struct bpf_program *each;
    bpf_object__for_each_program (each, object->obj) {
        struct program *program = find(programs, bpf_program__name(each));
        if (is_missing(program) && hook_is_missing(&programs->types, each) &&
            do_without(programs, program, hook_name(each), error) < 0)
            return error_code(error);
        bpf_program__set_autoload(each, is_missing(program));
    }
    return 0;
}

static void set_constants(const struct programs *programs, struct kperf_bpf *object)
{
    object->rodata->is_restricted = programs->capturer->setup.restricted;
    object->rodata->may_target_cgroup = programs->capturer->cgroup != NULL;
    object->rodata->can_read_counters = !obstacle_lacks_helper(BPF_FUNC_perf_event_read);
}

static void keep(struct programs *programs, struct kperf_bpf *object)
{
    struct bpf_program *each;
    bpf_object__for_each_program (each, object->obj)
        if (bpf_program__autoload(each))
            find(programs, bpf_program__name(each))->loaded = each;
    *ARRAY_PUSH(programs->objects, programs->n_objects, programs->objects_capacity) = object;
    programs->capturer->kernel_side = programs->objects[0];
}

static void object_free(struct kperf_bpf **object)
{
    kperf_bpf__destroy(*object);
}

static int load_object(struct programs *programs, struct error *error)
{
    AUTO_CLOSE int subset = memfd_create("kperf-types", MFD_CLOEXEC);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", subset);
    LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
    CLEANUP(object_free)
    struct kperf_bpf *object = subset >= 0 ? kperf_bpf__open_opts(&options) : NULL;
    if (!object)
        return obstacle_explain(-errno, error);
    if (choose_programs(programs, object, error) < 0)
        return error_code(error);
    set_constants(programs, object);
    int result = subset_write(&programs->types, bpf_object__btf(object->obj), subset)
                     ?: prepare_maps(programs, object) ?: kperf_bpf__load(object);
    if (result < 0)
        return obstacle_explain(result, error);
    keep(programs, TAKE(object));
    return 0;
}

int programs_load(struct programs *programs, struct error *error)
{
    bool any_missing = false;
    TABLE_FOREACH (struct program, program, &programs->by_name)
        any_missing |= is_missing(program);
    if (!any_missing)
        return 0;

    obstacle_listen();
    int result = programs->n_objects == 0 ? hooks_take_over(&programs->types) : 0;
    result = result ?: kernel_types_open(&programs->types);
    result = result < 0 ? obstacle_explain(result, error) : load_object(programs, error);
    kernel_types_done(&programs->types);
    return result;
}

static bool attaches_itself(const struct bpf_program *program)
{
    const char *section = bpf_program__section_name(program);
    return text_after(section, "tp_btf/") || text_after(section, "raw_tp/") ||
           text_after(section, "iter");
}

int programs_attach(struct programs *programs, struct error *error)
{
    TABLE_FOREACH (struct program, program, &programs->by_name) {
        const char *name = table_key(program);
        if (is_missing(program))
            return error_set(error, ERROR_INTERNAL, "there is no BPF program %s", name);
        if (!program->wanted || program->link || !attaches_itself(program->loaded))
            continue;
        program->link = bpf_program__attach(program->loaded);
        if (!program->link && errno != ENOENT)
            return error_from_errno(error, errno, "cannot attach the BPF program %s", name);
        if (!program->link && do_without(programs, program, hook_name(program->loaded), error) < 0)
            return error_code(error);
    }
    return 0;
}

void programs_detach_unwanted(struct programs *programs)
{
    TABLE_FOREACH (struct program, program, &programs->by_name)
        if (!program->wanted)
            bpf_link__destroy(TAKE(program->link));
}

int programs_iterate(struct programs *programs, const char *name, struct buffer *output,
                     struct error *error)
{
    const struct program *program = find(programs, name);
    AUTO_BUFFER struct buffer ignored = {0};
    AUTO_CLOSE int fd =
        program && program->link ? bpf_iter_create(bpf_link__fd(program->link)) : -ENOENT;
    int result = fd < 0 ? fd : -EAGAIN;
    /* The kernel returns EAGAIN after each million tasks that gave no output. */
    while (result == -EAGAIN)
        result = file_read_fd(fd, ITERATOR_OUTPUT_MAX, output ?: &ignored);
    return result < 0 ? error_from_errno(error, result, "cannot run the BPF iterator %s", name) : 0;
}
