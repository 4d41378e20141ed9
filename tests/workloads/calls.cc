/* Usage: calls WAY. Leaves a function in one of the ways that a return probe can get wrong, a known
 * number of times, and exits 0 only if every result is as it should be. */
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <sys/mman.h>
#include <thread>
#include <ucontext.h>
#include <unistd.h>

#define KEPT extern "C" __attribute__((noipa))

static volatile long sink;
static jmp_buf escape;
static ucontext_t home;
static ucontext_t fiber;

KEPT long throws(long number)
{
    if (number % 2)
        throw std::runtime_error("odd");
    return number;
}

/* Only the exception's handler, in a cold part, leads to the second return. */
KEPT long catches(long number)
{
    try {
        sink = throws(number);
    } catch (const std::exception &) {
        return -number;
    }
    return number;
}

KEPT long jumps(long number)
{
    if (number % 2)
        longjmp(escape, 1);
    return number;
}

KEPT long yields(long number)
{
    swapcontext(&fiber, &home);
    return number;
}

KEPT long shared(long number)
{
    usleep(2000);
    return number + 100;
}

KEPT long tail(long number)
{
    return shared(number);
}

KEPT long tail_to_library(const char *text)
{
    return strtol(text, nullptr, 10);
}

static long (*volatile chosen)(long) = shared;

KEPT long tail_to_pointer(long number)
{
    return chosen(number);
}

KEPT long only_by_pointer(long number)
{
    return chosen(number + 1);
}

KEPT long table(long number)
{
    switch (number) {
    case 0:
        return sink = 7;
    case 1:
        return sink = sink * 0 + 8;
    case 2:
        return sink = (sink & 0) + 9;
    case 3:
        return sink = (sink | 15) & 10;
    case 4:
        return sink = (sink | 15) & 11;
    default:
        return 12;
    }
}

KEPT long deep(long depth)
{
    long below = depth > 0 ? deep(depth - 1) : 0;
    sink = below;
    return below + 1;
}

extern "C" long ping(long);
extern "C" long empty(long), loops(long), vector_first(long), locked_first(long *), with_data(long);
asm(".macro function name\n.globl \\name\n.type \\name,@function\n\\name:\n.endm\n"
    ".pushsection .text\n"
    "function empty\n ret\n.size empty,.-empty\n"
    "function loops\n dec %rdi\n jg loops\n mov $5,%eax\n ret\n.size loops,.-loops\n"
    "function ping\n dec %rdi\n jg pong\n mov $5,%eax\n ret\n.size ping,.-ping\n"
    "function pong\n jmp ping\n.size pong,.-pong\n"
    "function vector_first\n vpxor %xmm0,%xmm0,%xmm0\n lea 1(%rdi),%rax\n ret\n"
    ".size vector_first,.-vector_first\n"
    "function locked_first\n lock xadd %rax,(%rdi)\n ret\n.size locked_first,.-locked_first\n"
    "function with_data\n mov 1f(%rip),%eax\n ret\n1: .long 0xc3c3c3c3\n.size "
    "with_data,.-with_data\n"
    ".popsection\n");

static void run_fiber()
{
    for (long i = 0;; i++)
        sink = yields(i);
}

/* Each call goes on on another thread than the one that made it. */
static bool switch_fibers()
{
    static char stack[1 << 16];
    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, sizeof(stack)};
    makecontext(&fiber, run_fiber, 0);
    for (int i = 0; i < 6; i++)
        std::thread([] { swapcontext(&home, &fiber); }).join();
    return sink == 4;
}

static long once(const char *way, long i)
{
    if (!strcmp(way, "catches") || !strcmp(way, "throws"))
        return catches(i) - (i % 2 ? -i : i);
    if (!strcmp(way, "jumps"))
        return setjmp(escape) ? 0 : jumps(i) - i;
    if (!strcmp(way, "tail"))
        return tail(i) - shared(i);
    if (!strcmp(way, "tail_to_library"))
        return tail_to_library("42") - 42;
    if (!strcmp(way, "tail_to_pointer"))
        return tail_to_pointer(i) - shared(i);
    if (!strcmp(way, "table"))
        return table(i) - 7 - i;
    if (!strcmp(way, "empty"))
        return 0 * empty(i);
    if (!strcmp(way, "loops"))
        return loops(10) - 5;
    if (!strcmp(way, "copied")) {
        void *page = mmap(nullptr, 1, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return 0 * ((long (*)(long))memcpy(page, (void *)empty, 1))(i);
    }
    if (!strcmp(way, "ping"))
        return ping(3) - 5;
    if (!strcmp(way, "vector_first"))
        return vector_first(i) - i - 1;
    return with_data(i) - 0xc3c3c3c3;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    if (!strcmp(argv[1], "yields"))
        return !switch_fibers();
    if (!strcmp(argv[1], "deep"))
        return deep(299) != 300;
    for (long i = 0; i < 6; i++)
        if (once(argv[1], i) != 0)
            return EXIT_FAILURE;
    return EXIT_SUCCESS;
}
