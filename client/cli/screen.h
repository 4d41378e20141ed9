/* A full-screen view on the terminal, redrawn line by line. */
#pragma once

#include "proto/base/error.h"

#include <stdbool.h>

enum screen_style {
    SCREEN_PLAIN,
    SCREEN_BOLD,
    SCREEN_SELECTED,
};

/* Beside these, a key is its character. */
enum screen_key {
    SCREEN_KEY_NONE = -1,
    SCREEN_KEY_UP = 0x100,
    SCREEN_KEY_DOWN,
    SCREEN_KEY_ENTER,
    SCREEN_KEY_BACK,
};

/* Whether standard output is a terminal that can be drawn on. */
bool screen_is_possible(void);
int screen_open(struct error *error);
/* Safe to call when it is not open. */
void screen_close(void);

/* Gives the terminal back for a message, until the next picture. Also safe when it is not open. */
void screen_suspend(void);

/* Starts a new picture at the terminal's present size, and returns its height. */
int screen_begin(void);
int screen_width(void);
/* Makes the next picture a whole one, for when a launched command may have written over it. */
void screen_repaint(void);
/* TEXT must be printable. It is cut at the right edge. */
void screen_put(int row, enum screen_style style, const char *text);
void screen_show(void);
/* Never waits. */
int screen_read_key(void);
