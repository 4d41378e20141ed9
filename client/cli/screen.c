#include "client/cli/screen.h"

#include "proto/base/text.h"

#include <curses.h>
#include <locale.h>
#include <sys/ioctl.h>

#define KEY_ESCAPE 27
#define ESCAPE_DELAY_MS 25

/* Process-wide: curses has one terminal. */
static SCREEN *screen;

bool screen_is_possible(void)
{
    return isatty(STDOUT_FILENO) && getenv("TERM") && !text_equal(getenv("TERM"), "dumb");
}

int screen_open(struct error *error)
{
    setlocale(LC_CTYPE, "");
    screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return error_set(error, ERROR_UNSUPPORTED,
                         "the terminal type \"%s\" is unknown; set TERM, or pipe the output",
                         getenv("TERM"));
    cbreak();
    noecho();
    curs_set(0);
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    return 0;
}

void screen_suspend(void)
{
    if (screen && !isendwin())
        endwin();
}

void screen_close(void)
{
    if (!screen)
        return;
    screen_suspend();
    delscreen(TAKE(screen));
}

/* SIGWINCH goes to the command's own loop, so curses has to be told the size. */
int screen_begin(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 &&
        is_term_resized(size.ws_row, size.ws_col))
        resizeterm(size.ws_row, size.ws_col);
    erase();
    return LINES;
}

int screen_width(void)
{
    return COLS;
}

void screen_repaint(void)
{
    clearok(curscr, true);
}

void screen_put(int row, enum screen_style style, const char *text)
{
    static const attr_t attributes[] = {
        [SCREEN_PLAIN] = A_NORMAL, [SCREEN_BOLD] = A_BOLD, [SCREEN_SELECTED] = A_REVERSE};
    /* Inserting, unlike adding, never wraps to the next line. */
    mvinsstr(row, 0, text);
    mvchgat(row, 0, -1, attributes[style], 0, NULL);
}

void screen_show(void)
{
    refresh();
}

int screen_read_key(void)
{
    int key = isatty(STDIN_FILENO) ? getch() : ERR;
    switch (key) {
    case ERR:
        return SCREEN_KEY_NONE;
    case KEY_UP:
    case 'k':
        return SCREEN_KEY_UP;
    case KEY_DOWN:
    case 'j':
        return SCREEN_KEY_DOWN;
    case KEY_ENTER:
    case KEY_RIGHT:
    case '\n':
        return SCREEN_KEY_ENTER;
    case KEY_BACKSPACE:
    case KEY_LEFT:
    case KEY_ESCAPE:
        return SCREEN_KEY_BACK;
    default:
        return key < SCREEN_KEY_UP ? key : 0;
    }
}
