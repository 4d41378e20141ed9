#include "daemon/capturer/kernel/hooks.h"

#include "proto/base/text.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <limits.h>

/* libbpf leaves the kernel's BTF alone for a program that attaches to another program. */
#define SOME_PROGRAM INT_MAX

const char *hook_name(const struct bpf_program *program)
{
    return strchr(bpf_program__section_name(program), '/') + 1;
}

static bool is_iterator(const struct bpf_program *program)
{
    return bpf_program__expected_attach_type(program) == BPF_TRACE_ITER;
}

static uint32_t find_id(const struct kernel_types *types, const struct bpf_program *program)
{
    if (is_iterator(program))
        return kernel_types_find(types, BTF_KIND_FUNC, "bpf_iter_", hook_name(program));
    return kernel_types_find(types, BTF_KIND_TYPEDEF, "btf_trace_", hook_name(program));
}

bool hook_is_missing(const struct kernel_types *types, const struct bpf_program *program)
{
    return bpf_program__expected_attach_type(program) == BPF_TRACE_RAW_TP &&
           find_id(types, program) == 0;
}

static int on_open(struct bpf_program *program, long types)
{
    return bpf_program__set_attach_target(program, SOME_PROGRAM, NULL);
}

static int on_load(struct bpf_program *program, struct bpf_prog_load_opts *options, long types)
{
    options->attach_prog_fd = 0;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): libbpf passes only a number. */
    options->attach_btf_id = find_id((const struct kernel_types *)types, program);
    if (text_after(bpf_program__section_name(program), "iter.s/"))
        options->prog_flags |= BPF_F_SLEEPABLE;
    return options->attach_btf_id != 0 ? 0 : -ESRCH;
}

static int on_attach(const struct bpf_program *program, long types, struct bpf_link **link)
{
    *link = is_iterator(program) ? bpf_program__attach_iter(program, NULL)
                                 : bpf_program__attach_trace(program);
    return *link ? 0 : -errno;
}

int hooks_take_over(const struct kernel_types *types)
{
    static const struct {
        const char *section;
        enum bpf_attach_type type;
    } kinds[] = {
        {"tp_btf/", BPF_TRACE_RAW_TP}, {"iter/", BPF_TRACE_ITER}, {"iter.s/", BPF_TRACE_ITER}};
    LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = (long)types, .prog_setup_fn = on_open,
                .prog_prepare_load_fn = on_load, .prog_attach_fn = on_attach);
    ARRAY_FOREACH (kind, kinds, ARRAY_LENGTH(kinds))
        if (libbpf_register_prog_handler(kind->section, BPF_PROG_TYPE_TRACING, kind->type,
                                         &options) < 0)
            return -errno;
    return 0;
}
