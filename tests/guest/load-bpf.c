/* Loads every program of the BPF objects that the capturer embeds, and shows the end of the
 * verifier's log for each one that the kernel refuses. For each of the others it prints how many
 * instructions the verifier went through. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_OBJECTS "/opt/kperf/bpf/*.o"
#define LOG_TAIL_BYTES 2500
#define REFUSED_MAX 64
#define NAME_SIZE 128

/* The entry after the last is the program that libbpf has most recently complained about. */
static char refused[REFUSED_MAX + 1][NAME_SIZE];
static int n_refused;

static int on_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
    char *text = NULL;
    int length = level == LIBBPF_WARN ? vasprintf(&text, format, arguments) : -1;
    if (length < 0)
        return 0;
    sscanf(text, "libbpf: prog '%127[^']", refused[n_refused]);
    fputs(length > LOG_TAIL_BYTES ? text + length - LOG_TAIL_BYTES : text, stderr);
    free(text);
    return 0;
}

static bool was_refused(const char *name)
{
    for (int i = 0; i < n_refused; i++)
        if (strcmp(refused[i], name) == 0)
            return true;
    return false;
}

static void print_effort(const struct bpf_program *program)
{
    struct bpf_prog_info info = {0};
    __u32 size = sizeof(info);
    if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
        printf("effort: %u %s\n", info.verified_insns, bpf_program__name(program));
}

/* Returns how many programs were loaded, or -1. */
static int load_the_rest(const char *path)
{
    struct bpf_object *object = bpf_object__open_file(path, NULL);
    if (!object)
        return -1;
    int count = 0;
    struct bpf_program *program;
    bpf_object__for_each_program (program, object) {
        bool wanted = !was_refused(bpf_program__name(program));
        bpf_program__set_autoload(program, wanted);
        count += wanted;
    }
    int result = bpf_object__load(object);
    bpf_object__for_each_program (program, object)
        if (result == 0 && bpf_program__autoload(program))
            print_effort(program);
    bpf_object__close(object);
    return result < 0 ? -1 : count;
}

/* Returns how many programs were loaded, or -1 if no one program is to blame. */
static int load_object(const char *path)
{
    int count = 0;
    while ((count = load_the_rest(path)) < 0) {
        const char *name = refused[n_refused];
        if (n_refused == REFUSED_MAX || name[0] == '\0' || was_refused(name))
            return -1;
        printf("refused: %s\n", name);
        n_refused++;
    }
    return count;
}

/* The one argument is a pattern for the objects' paths. */
int main(int argc, char **argv)
{
    libbpf_set_print(on_log);
    glob_t objects;
    if (glob(argc > 1 ? argv[1] : DEFAULT_OBJECTS, GLOB_NOCHECK, NULL, &objects) != 0)
        return EXIT_FAILURE;
    int total = 0;
    for (size_t i = 0; total >= 0 && i < objects.gl_pathc; i++) {
        int count = load_object(objects.gl_pathv[i]);
        total = count < 0 ? count : total + count;
    }
    globfree(&objects);
    if (total < 0)
        return EXIT_FAILURE;
    printf("loaded %d programs, refused %d\n", total, n_refused);
    return n_refused == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
