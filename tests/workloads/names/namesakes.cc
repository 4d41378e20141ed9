// Pairs of functions that have one short name, or none. In each pair the first takes three times as
// long as the second.
#define SPIN(count)                    \
    for (long i = 0; i < (count); i++) \
    asm volatile("")
#define LONG 150000000
#define SHORT 50000000

namespace
{
struct Parser {
    void run()
    {
        SPIN(LONG);
    }
};
struct Writer {
    void run()
    {
        SPIN(SHORT);
    }
};
} // namespace

__attribute__((noinline)) void load()
{
    auto body = [] { SPIN(LONG + 1); };
    body();
}

__attribute__((noinline)) void save()
{
    auto body = [] { SPIN(SHORT + 1); };
    body();
}

__attribute__((noinline)) void work(int)
{
    SPIN(LONG + 2);
}

__attribute__((noinline)) void work(double)
{
    SPIN(SHORT + 2);
}

int main()
{
    Parser().run();
    Writer().run();
    load();
    save();
    work(1);
    work(1.0);
}
