#include "client/cli/terminal.h"

#include "client/cli/signals.h"
#include "proto/base/text.h"

#include <stdarg.h>

/* Process-wide: there is one standard error. */
static bool progress_shown;

bool terminal_has_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(refusal && refusal[0]) &&
           !text_equal(getenv("TERM"), "dumb");
}

void terminal_clear_progress(void)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}

static void print(const char *format, va_list arguments, const char *ending)
{
    if (signals_are_watched() && !signals_wait_for_room(STDERR_FILENO))
        return;
    char message[2 * ERROR_MESSAGE_MAX];
    vsnprintf(message, sizeof(message), format, arguments);
    AUTO_BUFFER struct buffer printable = {0};
    text_append_printable(&printable, message);
    terminal_clear_progress();
    fprintf(stderr, "kperfctl: %s%s", buffer_string(&printable), ending);
}

void terminal_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments, "\n");
    va_end(arguments);
}

void terminal_error(const struct error *error)
{
    terminal_say("%s: %s", error_name(error->kind), error->message);
}

void terminal_progress(const char *format, ...)
{
    if (!isatty(STDERR_FILENO))
        return;
    va_list arguments;
    va_start(arguments, format);
    print(format, arguments, "\r");
    va_end(arguments);
    progress_shown = true;
}

void terminal_quality(const struct quality *quality)
{
    AUTO_BUFFER struct buffer line = {0};
    quality_describe(quality, &line);
    terminal_say("%s", buffer_string(&line));
}

void terminal_note(struct span note)
{
    AUTO_BUFFER struct buffer storage = {0};
    terminal_say("note: %s", span_string(span_member(note, "message"), &storage) ?: "");
}
