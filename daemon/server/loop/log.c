#include "daemon/server/loop/log.h"

#include "daemon/server/loop/errand.h"
#include "proto/base/file.h"
#include "proto/base/text.h"

#include <stdarg.h>
#include <sys/stat.h>
/* The place of the one call would say nothing. */
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#define NO_USER ((uid_t)-1)

/* Entries that may wait for a log that blocks. Further ones are counted. */
#define WAITING_MAX 256

struct entry {
    int priority;
    uid_t uid;
    char *session;
    char *text;
};

/* Process-wide: there is one standard error. */
static struct errands *writers;
static size_t n_waiting;
static size_t n_dropped;
static int lowest_priority = LOG_WARNING;
static bool has_journal;

/* The variable is inherited, so it counts only if it names our own standard error. */
static bool writes_to_journal(void)
{
    struct stat status;
    if (fstat(STDERR_FILENO, &status) < 0)
        return false;
    AUTO_FREE char *stream = xasprintf("%lu:%lu", status.st_dev, status.st_ino);
    return text_equal(getenv("JOURNAL_STREAM"), stream);
}

void log_init(bool quiet)
{
    lowest_priority = quiet ? LOG_WARNING : LOG_INFO;
    has_journal = writes_to_journal();
}

void log_use_errands(struct errands *errands)
{
    writers = errands;
}

static int send_to_journal(int priority, uid_t uid, const char *session, const char *message)
{
    char *fields[5];
    size_t count = 0;
    fields[count++] = xasprintf("MESSAGE=%s", message);
    fields[count++] = xasprintf("PRIORITY=%d", priority);
    fields[count++] = xstrdup("SYSLOG_IDENTIFIER=kperfd");
    if (uid != NO_USER)
        fields[count++] = xasprintf("KPERF_UID=%u", uid);
    if (session)
        fields[count++] = xasprintf("KPERF_SESSION=%s", session);
    struct iovec vectors[ARRAY_LENGTH(fields)];
    for (size_t i = 0; i < count; i++)
        vectors[i] = (struct iovec){fields[i], strlen(fields[i])};
    int result = sd_journal_sendv(vectors, (int)count);
    for (size_t i = 0; i < count; i++)
        free(fields[i]);
    return result;
}

static void write_now(void *data)
{
    const struct entry *entry = data;
    if (has_journal &&
        send_to_journal(entry->priority, entry->uid, entry->session, entry->text) >= 0)
        return;
    /* Not stdio, whose lock exit() would wait for. */
    AUTO_FREE char *line = xasprintf("kperfd: %s\n", entry->text);
    file_write_all(STDERR_FILENO, line, strlen(line));
}

static void finish_entry(void *data, bool is_abandoned)
{
    AUTO_FREE struct entry *entry = data;
    free(entry->session);
    free(entry->text);
    if (--n_waiting > 0 || n_dropped == 0)
        return;
    size_t count = n_dropped;
    n_dropped = 0;
    log_message(LOG_WARNING, "%zu entries were left out, because the log was not being read",
                count);
}

static void submit(struct entry *entry)
{
    static const struct errand_kind logging = {write_now, finish_entry};
    n_waiting++;
    errand_begin_unless(writers, !writers, &logging, NO_USER, entry);
}

static void write_entry(int priority, uid_t uid, const char *session, const char *format,
                        va_list arguments)
{
    if (priority > lowest_priority)
        return;
    if (n_waiting >= WAITING_MAX) {
        n_dropped++;
        return;
    }
    char message[ERROR_MESSAGE_MAX];
    vsnprintf(message, sizeof(message), format, arguments);
    AUTO_BUFFER struct buffer text = {0};
    if (session)
        buffer_printf(&text, "session %s: ", session);
    text_append_printable(&text, message);
    struct entry entry = {priority, uid, session ? xstrdup(session) : NULL,
                          xstrdup(buffer_string(&text))};
    submit(xcopy(&entry, sizeof(entry)));
}

void log_message(int priority, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_entry(priority, NO_USER, NULL, format, arguments);
    va_end(arguments);
}

void log_about(int priority, uid_t uid, const char *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_entry(priority, uid, session, format, arguments);
    va_end(arguments);
}
