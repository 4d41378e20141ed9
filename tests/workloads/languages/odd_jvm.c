/* Passes for HotSpot 17, with tables that describe nothing. It spins in generated code until a line
 * or the end comes on its input; the line makes it undumpable. */
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static uint64_t empty_table[64];
void *gHotSpotVMStructs = empty_table;
void *gHotSpotVMTypes = empty_table;
const struct {
    char before[128];
    char text[64];
} banner = {"", "OpenJDK 64-Bit Server VM (17.0.0) for linux-amd64"};
int JVM_DefineModule;

int main(void)
{
    /* mov $1000000, %ecx; dec %ecx; jnz; ret */
    static const uint8_t loop[] = {0xb9, 0x40, 0x42, 0x0f, 0x00, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof(loop));
    printf("%lu\n", (unsigned long)banner.text);
    fflush(stdout);
    while (poll(&(struct pollfd){0, POLLIN}, 1, 0) == 0)
        ((void (*)(void))code)();
    if (getchar() == EOF)
        return 0;
    prctl(PR_SET_DUMPABLE, 0);
    puts("undumpable");
    fflush(stdout);
    getchar();
}
