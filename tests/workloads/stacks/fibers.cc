// Spins inside boost.context fibers, on the main thread and on another.
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <thread>

namespace context = boost::context;

extern "C" __attribute__((noipa)) void spin()
{
    for (long i = 0; i < 100000000; i++)
        asm volatile("");
}

extern "C" __attribute__((noipa)) void in_fiber()
{
    spin();
    asm volatile("");
}

template <typename Stack> static void run()
{
    context::fiber(std::allocator_arg, Stack(), [](context::fiber &&caller) {
        in_fiber();
        return std::move(caller);
    }).resume();
}

static void run_both()
{
    run<context::fixedsize_stack>();
    run<context::protected_fixedsize_stack>();
}

int main()
{
    run_both();
    std::thread(run_both).join();
}
