#include "daemon/host/jit_advice.h"

#include "proto/base/memory.h"
#include "proto/base/text.h"

#include <string.h>

/* The first is for any other. */
static const struct jit_advice known[] = {
    {{NULL}, "if it generates code itself, have it write /tmp/perf-PID.map"},
    {{"node", "libnode.so", "electron"},
     "start it with --perf-basic-prof",
     .map_flag = "--perf-",
     .always_generates = true},
    {{"java", "libjvm.so"},
     "start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or run "
     "`jcmd PID Compiler.perfmap` before the recording ends",
     "-XX:+PreserveFramePointer",
     "-XX:+DumpPerfMapAtExit",
     .always_generates = true},
    {{"dotnet", "libcoreclr.so"},
     "start it with DOTNET_PerfMapEnabled=1",
     .always_generates = true},
    {{"deno"}, "start it with --v8-flags=--perf-basic-prof"},
    {{"luajit", "libluajit"}, "use a LuaJIT that was built with LUAJIT_USE_PERFTOOLS"},
    {{"mono", "libmonosgen"}, "start it with --jitmap"},
    {{"beam.smp"}, "start it with +JPperf true"},
    {{"libjulia"}, "start it with ENABLE_JITPROFILING=1"},
    {{"llvmjit.so"}, "start it with -c jit_profiling_support=on"},
};

const struct jit_advice *jit_advice_for(const struct jit_process *process)
{
    return &known[process->runtime < ARRAY_LENGTH(known) ? process->runtime : 0];
}

/* A version may follow the name, as in luajit-2.1 and libjvm.so.1. */
void jit_advice_recognise(struct jit_process *process, const char *path)
{
    for (size_t i = 1; i < ARRAY_LENGTH(known) && process->runtime == 0; i++) {
        ARRAY_FOREACH (file, known[i].files, ARRAY_LENGTH(known[i].files)) {
            const char *rest = *file ? text_after(basename(path), *file) : NULL;
            if (rest && (strchr(".- ", rest[0]) || text_equal(rest, "js")))
                process->runtime = i;
        }
    }
}
