#include "daemon/capturer/kernel/symbol.h"

#include "daemon/capturer/capturer.h"
#include "symbol.skel.h"

#include <bpf/bpf.h>

static struct symbol_bpf *load_once(void)
{
    static struct symbol_bpf *program;
    static bool tried;
    if (!tried && capturer.setup.backend == BACKEND_BPF)
        program = symbol_bpf__open_and_load();
    tried = true;
    return program;
}

char *kernel_symbol_describe(uint64_t address)
{
    struct symbol_bpf *program = load_once();
    if (!program)
        return NULL;
    program->bss->address = address;
    LIBBPF_OPTS(bpf_test_run_opts, run);
    if (bpf_prog_test_run_opts(bpf_program__fd(program->progs.describe), &run) < 0 ||
        run.retval != 0)
        return NULL;
    return xstrndup(program->bss->description, sizeof(program->bss->description));
}
