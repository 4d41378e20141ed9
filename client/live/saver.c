#include "client/live/saver.h"

#include "client/cli/terminal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

int saver_open(struct saver *saver, const char *path, struct error *error)
{
    saver->first_path = path;
    saver->number = 1;
    return writer_open(&saver->writer, path, error);
}

static char *numbered_path(const char *path, uint64_t number)
{
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');
    const char *ending = dot && dot != name ? dot : name + strlen(name);
    return xasprintf("%.*s-%" PRIu64 "%s", (int)(ending - path), path, number, ending);
}

static int open_next(struct saver *saver, struct error *error)
{
    struct stat status;
    do {
        free(saver->later_path);
        saver->later_path = numbered_path(saver->first_path, ++saver->number);
    } while (lstat(saver->later_path, &status) == 0);
    return writer_open(&saver->writer, saver->later_path, error);
}

static int write_line(struct saver *saver, struct span line, struct error *error)
{
    if (!saver->writer.destination.path && open_next(saver, error) < 0)
        return error_code(error);
    return writer_commit(&saver->writer, error) ?: writer_add(&saver->writer, line, error);
}

void saver_add(struct saver *saver, struct span line)
{
    quality_count_line(&saver->quality, line);
    if (saver->failure.kind == ERROR_NONE)
        write_line(saver, line, &saver->failure);
}

static void announce(const struct saver *saver, json_object *result)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&line, "wrote %s (%" PRIu64 " bytes)", saver->writer.destination.path,
                  saver->writer.size);
    const char *cause = json_object_get_string(json_object_object_get(result, "cause"));
    if (cause)
        buffer_printf(
            &line, " for the %s at %s", cause,
            duration_format(json_object_get_uint64(json_object_object_get(result, "time"))).text);
    terminal_say("%s", buffer_string(&line));
    terminal_quality(&saver->quality);
}

int saver_save(struct saver *saver, struct kperf_client *client, const char *session,
               bool triggered, struct error *error)
{
    AUTO_TREE json_object *params =
        saver->window ? tree_copy(saver->window) : json_object_new_object();
    AUTO_TREE json_object *result = NULL;
    tree_set_string(params, "session", session);
    tree_set_bool(params, "triggered", triggered);
    saver->quality = (struct quality){0};
    int code = daemon_call(client, "session.save", params, &result, error);
    /* Whatever came before a failure is worth keeping. */
    if (saver->failure.kind != ERROR_NONE || writer_finish(&saver->writer, &saver->failure) < 0) {
        *error = saver->failure;
        return error_code(error);
    }
    if (code < 0 && saver->writer.text_size > 0)
        return error_prefix(error, "%s holds only the start", saver->writer.destination.path);
    if (code < 0)
        return code;

    saver->n_skipped = json_object_get_uint64(json_object_object_get(result, "skipped"));
    if (!json_object_get_boolean(json_object_object_get(result, "saved")))
        return 0;
    announce(saver, result);
    if (saver->n_saved++ == 0)
        saver->first_lock = fcntl(saver->writer.destination.fd, F_DUPFD_CLOEXEC, 0);
    writer_done(&saver->writer);
    return 1;
}

void saver_done(struct saver *saver)
{
    writer_done(&saver->writer);
    if (saver->n_saved > 0)
        close_fd(&saver->first_lock);
    free(TAKE(saver->later_path));
}
