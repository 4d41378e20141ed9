/* Does what its arguments say, in order, so that a test can tell which parts were sampled:
 *   before MS, after MS   spin in the function of that name
 *   say WORD, wait        print a line; read one
 *   nap MS                sleep in planted_nap
 *   poke COUNT            call getppid from planted_poke
 *   hide                  become undumpable
 *   fork                  do the remaining steps in a child, and wait for it
 *   exec PATH             do the remaining steps in that program */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

PLANTED static void before(long milliseconds)
{
    spin_ms(milliseconds);
}

PLANTED static void after(long milliseconds)
{
    spin_ms(milliseconds);
}

PLANTED static void planted_nap(long milliseconds)
{
    if (usleep(milliseconds * 1000) < 0)
        abort();
}

PLANTED static void planted_poke(long count)
{
    for (long i = 0; i < count; i++)
        if (getppid() < 0)
            abort();
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    for (char **word = argv + 1; *word; word++) {
        if (strcmp(*word, "before") == 0)
            before(atol(*++word));
        else if (strcmp(*word, "after") == 0)
            after(atol(*++word));
        else if (strcmp(*word, "nap") == 0)
            planted_nap(atol(*++word));
        else if (strcmp(*word, "poke") == 0)
            planted_poke(atol(*++word));
        else if (strcmp(*word, "say") == 0)
            puts(*++word);
        else if (strcmp(*word, "wait") == 0)
            getchar();
        else if (strcmp(*word, "hide") == 0)
            prctl(PR_SET_DUMPABLE, 0);
        else if (strcmp(*word, "exec") == 0)
            return execv(word[1], word + 1);
        else if (strcmp(*word, "fork") != 0)
            return EXIT_FAILURE;
        else if (fork() > 0)
            return wait(NULL) < 0;
    }
    return EXIT_SUCCESS;
}
