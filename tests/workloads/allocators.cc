// Usage: allocators THREADS CALLS. The threads fill maps of strings, with about CALLS of malloc().
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

// Each entry takes one call for its node, and one for its text.
static void fill(long calls)
{
    std::map<long, std::string> entries;
    for (long i = 0; i < calls / 2; i++) {
        entries[i] = std::string(40 + i % 7, 'x');
        if (entries.size() > 500)
            entries.clear();
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    std::vector<std::thread> threads(std::atol(argv[1]));
    for (auto &thread : threads)
        thread = std::thread(fill, std::atol(argv[2]) / threads.size());
    for (auto &thread : threads)
        thread.join();
    return EXIT_SUCCESS;
}
