/* Usage: long_names DEPTH MILLISECONDS. Prints "ready" and waits for a line. Then it spins that
 * deep in each of two functions, whose names are 200,000 bytes long and differ only at the end. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>

#define TEN(text) text text text text text text text text text text
#define LONG_NAME TEN(TEN(TEN(TEN(TEN("ab")))))

#define DEFINE(function, ending)                                                    \
    PLANTED void function(long depth, long milliseconds) __asm__(LONG_NAME ending); \
    void function(long depth, long milliseconds)                                    \
    {                                                                               \
        if (depth > 0)                                                              \
            function(depth - 1, milliseconds);                                      \
        else                                                                        \
            spin_ms(milliseconds);                                                  \
    }

DEFINE(first, "1")
DEFINE(second, "2")

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    if (argc != 3 || getchar() == EOF)
        return 2;
    first(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    second(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    return 0;
}
