// Functions that a probe must find by the names that a report gives them. The counts of their calls
// are those in main().
#include <cstring>
#include <string>

static volatile long sink;

namespace eng
{
__attribute__((noinline)) void handle(int value)
{
    sink += value;
}

__attribute__((noinline)) void handle(double value)
{
    sink -= value;
}

__attribute__((noinline)) void start()
{
    sink ^= 1;
}

__attribute__((noinline)) std::string tagged()
{
    return std::string(sink & 1, 'x');
}

struct Queue {
    __attribute__((noinline)) void operator<<(int value)
    {
        sink |= value;
    }
};
} // namespace eng

namespace
{
__attribute__((noinline)) void hidden()
{
    sink *= 3;
}
} // namespace

extern "C" {
__attribute__((noinline)) long cloned(long mode, long count)
{
    long total = 0;
    for (long i = 0; i < count; i++)
        total += mode == 1 ? sink + i : mode == 2 ? sink * i : sink / mode;
    return total;
}

static inline __attribute__((always_inline)) void inlined()
{
    sink = sink * 5 + 1;
}

__attribute__((target_clones("avx2", "default"))) void chosen()
{
    sink += 7;
}
}

int main(int argc, char **)
{
    long (*volatile unknown)(long, long) = cloned;
    for (int i = 0; i < 5; i++) {
        sink += cloned(1, argc + i);
        sink += cloned(1, argc + 100);
        sink += unknown(argc, 3);
        eng::handle(i);
        eng::handle(i + 0.5);
        eng::handle(i + 1.5);
        eng::start();
        eng::tagged();
        eng::Queue() << i;
        hidden();
        inlined();
        chosen();
        inlined();
        sink += strtol("12", nullptr, argc + 9);
    }
}
