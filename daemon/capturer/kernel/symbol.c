#include "daemon/capturer/kernel/symbol.h"

#include "proto/base/memory.h"
#include "symbol.skel.h"

#include <bpf/bpf.h>

static struct symbol_bpf *load_once(struct symbol_describer *kernel)
{
    if (!kernel->tried)
        kernel->program = symbol_bpf__open_and_load();
    kernel->tried = true;
    return kernel->program;
}

char *kernel_symbol_describe(struct symbol_describer *kernel, uint64_t address)
{
    struct symbol_bpf *program = load_once(kernel);
    if (!program)
        return NULL;
    program->bss->address = address;
    LIBBPF_OPTS(bpf_test_run_opts, run);
    if (bpf_prog_test_run_opts(bpf_program__fd(program->progs.describe), &run) < 0 ||
        run.retval != 0)
        return NULL;
    return xstrndup(program->bss->description, sizeof(program->bss->description));
}
