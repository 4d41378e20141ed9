/* A kperfctl command. Its one description feeds parsing, help and completion. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define EXIT_USAGE 2
#define DEFAULT_RECORDING "profile.kperf"

struct option_spec {
    const char *name;  /* null ends a list */
    char letter;       /* 0 if there is no short form */
    const char *value; /* what its value is called; null if it takes none */
    const char *help;
    bool repeats;
};

struct given_option {
    const struct option_spec *spec;
    const char *value;
};

struct arguments {
    struct given_option *options; /* in the order given */
    size_t n_options;
    char **operands;
    size_t n_operands;
    char **command; /* what followed `--`, null-terminated; null if nothing did */
};

#define COMMAND_OPTION_LISTS_MAX 6

struct command {
    const char *name;
    const char *synopsis; /* what follows the name */
    const char *summary;
    const char *details;  /* may be null */
    const char *examples; /* whole lines */
    const struct option_spec *options[COMMAND_OPTION_LISTS_MAX];
    size_t operands_min;
    size_t operands_max;
    bool runs_command;  /* it takes `-- COMMAND` */
    int failure_status; /* for its own failures; 0 means EXIT_FAILURE */
    /* Returns an exit status, or a negative errno with ERROR set. */
    int (*run)(const struct arguments *arguments, struct error *error);
};

/* --socket, --embedded, --help and --version, which every command takes. */
extern const struct option_spec global_options[];

/* ARGV holds the options and operands alone. */
int arguments_parse(const struct command *command, char **argv, struct arguments *arguments,
                    struct error *error);
void arguments_done(struct arguments *arguments);

bool arguments_has(const struct arguments *arguments, const char *name);
/* Null if the option was not given. */
const char *arguments_value(const struct arguments *arguments, const char *name);
/* These leave VALUE alone and return 0 if it was not given, and return 1 if it was. */
int arguments_duration(const struct arguments *arguments, const char *name, uint64_t *value,
                       struct error *error);
int arguments_uint(const struct arguments *arguments, const char *name, uint64_t min, uint64_t max,
                   uint64_t *value, struct error *error);
/* Bytes, or a number and K, M or G. MIN is whole KiB, and MAX whole MiB. */
int arguments_size(const struct arguments *arguments, const char *name, uint64_t min, uint64_t max,
                   uint64_t *value, struct error *error);
int arguments_choice(const struct arguments *arguments, const char *name, const char *const *names,
                     size_t n_names, int *index, struct error *error);
/* Reads the file that the option names, or standard input for "-". LIMIT is whole MiB. */
int arguments_file(const struct arguments *arguments, const char *name, size_t limit,
                   struct buffer *contents, struct error *error);

/* For run(): the command line is wrong. Yields a code that becomes the usage exit status. */
#define USAGE_ERROR (-E2BIG)
#define usage_error(error, ...) \
    (error_format(error, ERROR_INVALID_CONFIG, __VA_ARGS__), USAGE_ERROR)
