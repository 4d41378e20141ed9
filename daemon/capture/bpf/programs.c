#include "daemon/capture/bpf/programs.h"

#include "proto/util/file.h"
#include "proto/util/table.h"
#include "proto/util/text.h"

#include <bpf/bpf.h>

#define ITERATOR_OUTPUT_MAX (64 * MIB)

struct program {
    struct bpf_program *loaded;
    struct bpf_link *link;
    bool wanted;
};

struct kperf_bpf *kernel_side;

static struct table programs;
static struct kperf_bpf **objects;
static size_t n_objects;
static size_t objects_capacity;
static char first_warning[256];

/* libbpf's log goes to standard error only on request; its first warning explains a failure. */
static int on_libbpf_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level != LIBBPF_WARN)
        return 0;
    if (getenv("KPERF_BPF_LOG"))
        return vfprintf(stderr, format, arguments);
    if (first_warning[0] == '\0')
        vsnprintf(first_warning, sizeof(first_warning), format, arguments);
    first_warning[strcspn(first_warning, "\n")] = '\0';
    return 0;
}

static struct program *find(const char *name)
{
    return table_find(&programs, name, strlen(name));
}

void programs_begin(void)
{
    TABLE_FOREACH (struct program, program, &programs)
        program->wanted = false;
}

void programs_want(const char *name)
{
    struct program *program = table_insert(&programs, name, strlen(name), sizeof(*program), NULL);
    program->wanted = true;
}

bool programs_is_wanted(const char *name)
{
    const struct program *program = find(name);
    return program && program->wanted;
}

struct bpf_program *programs_find(const char *name)
{
    const struct program *program = find(name);
    return program ? program->loaded : NULL;
}

static int prepare_maps(struct kperf_bpf *object)
{
    if (!kernel_side)
        return bpf_map__set_max_entries(object->maps.ring, capturer.config->buffer_bytes);
    struct bpf_map *first = NULL;
    for (struct bpf_map *map = NULL; (map = bpf_object__next_map(object->obj, map));) {
        first = bpf_object__next_map(kernel_side->obj, first);
        int result = bpf_map__reuse_fd(map, bpf_map__fd(first));
        if (result < 0)
            return result;
    }
    return 0;
}

static int explain_failure(int result, struct error *error)
{
    if (result == -EPERM)
        return error_set(error, ERROR_PERMISSION_DENIED,
                         "the kernel refused to load BPF programs; kperfd needs CAP_BPF and "
                         "CAP_PERFMON, so use the system service or run as root");
    if (result == -ENOMEM)
        return error_set(error, ERROR_LIMIT_EXCEEDED,
                         "no memory for the session's BPF maps; lower \"buffer_bytes\"");
    return error_set(error, ERROR_UNSUPPORTED,
                     "cannot load the BPF programs (%s; %s); kperfd needs Linux 6.1 or later with "
                     "BTF. Start kperfd with KPERF_BPF_LOG=1 for the verifier's log",
                     strerror(-result), first_warning);
}

static bool is_missing(const struct program *program)
{
    return program && program->wanted && !program->loaded;
}

int programs_load(struct error *error)
{
    bool any_missing = false;
    TABLE_FOREACH (struct program, program, &programs)
        any_missing |= is_missing(program);
    if (!any_missing)
        return 0;

    libbpf_set_print(on_libbpf_log);
    struct kperf_bpf *object = kperf_bpf__open();
    if (!object)
        return explain_failure(-errno, error);
    struct bpf_program *each;
    bpf_object__for_each_program (each, object->obj)
        bpf_program__set_autoload(each, is_missing(find(bpf_program__name(each))));
    int result = prepare_maps(object) ?: kperf_bpf__load(object);
    if (result < 0) {
        kperf_bpf__destroy(object);
        return explain_failure(result, error);
    }

    bpf_object__for_each_program (each, object->obj)
        if (bpf_program__autoload(each))
            find(bpf_program__name(each))->loaded = each;
    *ARRAY_PUSH(objects, n_objects, objects_capacity) = object;
    kernel_side = objects[0];
    return 0;
}

static bool attaches_itself(const struct bpf_program *program)
{
    const char *section = bpf_program__section_name(program);
    return text_after(section, "tp_btf/") || text_after(section, "raw_tp/") ||
           text_after(section, "iter");
}

int programs_attach(struct error *error)
{
    TABLE_FOREACH (struct program, program, &programs) {
        const char *name = table_key(program);
        if (is_missing(program))
            return error_set(error, ERROR_INTERNAL, "there is no BPF program %s", name);
        if (!program->wanted || program->link || !attaches_itself(program->loaded))
            continue;
        program->link = bpf_program__attach(program->loaded);
        if (!program->link)
            return error_from_errno(error, errno, "cannot attach the BPF program %s", name);
    }
    return 0;
}

void programs_detach_unwanted(void)
{
    TABLE_FOREACH (struct program, program, &programs)
        if (!program->wanted)
            bpf_link__destroy(TAKE(program->link));
}

int programs_iterate(const char *name, struct buffer *output, struct error *error)
{
    const struct program *program = find(name);
    AUTO_BUFFER struct buffer ignored = {0};
    AUTO_CLOSE int fd =
        program && program->link ? bpf_iter_create(bpf_link__fd(program->link)) : -ENOENT;
    int result = fd < 0 ? fd : -EAGAIN;
    /* The kernel returns EAGAIN after each million tasks that gave no output. */
    while (result == -EAGAIN)
        result = file_read_fd(fd, ITERATOR_OUTPUT_MAX, output ?: &ignored);
    return result < 0 ? error_from_errno(error, result, "cannot run the BPF iterator %s", name) : 0;
}
