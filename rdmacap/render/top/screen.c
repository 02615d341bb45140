// SPDX-License-Identifier: BSD-3-Clause
#include "render/top/screen.h"

#include <curses.h>
#include <stdlib.h>
#include <unistd.h>

#include "render/top/panes.h"

#define ESCAPE_DELAY_MS 50
#define LEAST_FINDING_ROWS 3U

static const char *const help[] = {
	"1 2 3 4, Tab   flows, peers, processes or jobs",
	"Up, Down       select; also Page Up, Page Down, Home and End",
	"Enter          a flow's detail, or a group's flows",
	"Esc, Left      go back, or clear the filter",
	"s              sort by: worst, rate, resent, naks, marks, latency",
	"/              filter by an address, QP, command, pid, user or job",
	"t              totals in place of rates",
	"f              all findings",
	"p, Space       pause the display; the capture goes on",
	"q              quit",
	" ",
	"! marks resends or NAKs in the last interval, and * earlier ones.",
	"99% is the time to an ACK or a READ's last response, since the flow began.",
	"For a group it is that of the slowest flow.",
	"Paused is the share of time for which the switch stopped this port's sending,",
	"and pausing the reverse. Drops and errors count from the start.",
};

static SCREEN *terminal;
static attr_t attributes[STYLES] = { [STYLE_STRONG] = A_BOLD, [STYLE_ERROR] = A_BOLD };

void screen_close(void)
{
	if (!terminal)
		return;
	endwin();
	g_clear_pointer(&terminal, delscreen);
}

static void choose_colours(void)
{
	if (!has_colors() || start_color() == ERR || use_default_colors() == ERR)
		return;
	init_pair(STYLE_WARNING, COLOR_YELLOW, -1);
	init_pair(STYLE_ERROR, COLOR_RED, -1);
	attributes[STYLE_WARNING] |= COLOR_PAIR(STYLE_WARNING);
	attributes[STYLE_ERROR] |= COLOR_PAIR(STYLE_ERROR);
}

bool screen_open(bool colour)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return false;
	terminal = newterm(NULL, stdout, stdin);
	if (!terminal || !tigetstr("cup") || atexit(screen_close)) {
		screen_close();
		return false;
	}
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	if (colour)
		choose_colours();
	return true;
}

bool screen_read_keys(struct display *display)
{
	for (int key; (key = getch()) != ERR;)
		if (key != KEY_RESIZE && !display_press(display, key))
			return false;
	return true;
}

static void put(uint32_t row, const char *text, attr_t attribute)
{
	g_autoptr(GString) cell = g_string_new(NULL);

	append_cell(cell, text, (uint32_t)COLS);
	attrset((int)attribute);
	mvaddstr((int)row, 0, cell->str);
}

/* Draws from line `first` on, above row `end`, and frees the lines. Returns the next row. */
static uint32_t put_lines(struct lines *lines, uint32_t first, uint32_t row, uint32_t end)
{
	for (guint i = first; i < lines->all->len && row < end; i++)
		put(row++, lines_at(lines, i)->text, attributes[lines_at(lines, i)->style]);
	lines_free(lines);
	return row;
}

static void add_findings(struct lines *lines, const struct scene *scene, uint32_t enough)
{
	lines_add(lines, STYLE_STRONG, "%s",
		  scene->findings->len ? words_of("%s, the newest first",
						  counted(scene->findings->len, "finding").text)
						 .text
				       : "No findings");
	for (guint i = 0; i < scene->findings->len && lines->all->len <= enough; i++)
		pane_finding(lines, scene_finding(scene, i));
}

static struct words view_text(const struct display *display)
{
	const struct view *view = &display->view;

	return words_of("%s%s: %u%s%s%s%s; sort: %s; %s", display->paused ? "PAUSED  " : "",
			grouping_names[view->grouping], display->table->len,
			view->member_of == BY_FLOW ? "" : " in ",
			view->member_of == BY_FLOW ? "" : view->group.text,
			*view->search ? " matching " : "", view->search, order_names[view->order],
			view->totals ? "totals" : "each second");
}

/* The selection is on the page, which turns as a whole so that rows stay still while it moves. */
static void put_entries(struct display *display, uint32_t row, uint32_t end)
{
	struct lines lines = lines_new((uint32_t)COLS);
	uint32_t first;

	display->page_rows = MAX((uint32_t)rise(row + 1, end), 1);
	first = display->selected - display->selected % display->page_rows;
	pane_heading(&lines, &display->view);
	for (guint i = first; i < MIN(display->table->len, first + display->page_rows); i++)
		pane_entry(&lines, display->shown, &display->view, table_entry(display->table, i));
	put_lines(&lines, 0, row, end);
	if (display->table->len && row + 1 < end)
		mvchgat((int)(row + 1 + display->selected - first), 0, -1, A_REVERSE, 0, NULL);
}

/* The findings get a third of the rows, and any that the table does not need. */
static void put_table(struct display *display, uint32_t row, uint32_t end)
{
	const uint32_t rows = (uint32_t)rise(row, end);
	const uint32_t spare = (uint32_t)rise(display->table->len + 3, rows);
	const uint32_t most = rows / 3 < LEAST_FINDING_ROWS ? 0 : MAX(rows / 3, spare);
	struct lines findings = lines_new((uint32_t)COLS);
	uint32_t border;

	add_findings(&findings, display->shown, most);
	border = end - MIN(findings.all->len, most);
	if (most && findings.all->len > most) {
		g_ptr_array_set_size(findings.all, (gint)most - 1);
		lines_add(&findings, STYLE_PLAIN, "  ... f shows the rest");
	}
	put(row, view_text(display).text, A_NORMAL);
	put_entries(display, row + 1, most ? border - 1 : end);
	put_lines(&findings, 0, border, end);
}

static void add_detail(struct lines *lines, const struct scene *scene, uint64_t id)
{
	for (uint32_t i = 0; i < scene->flow_count; i++)
		if (scene->flows[i].row.id == id) {
			pane_detail(lines, scene, &scene->flows[i]);
			return;
		}
	lines_add(lines, STYLE_PLAIN, "This flow is no longer followed.");
}

static void put_text(struct display *display, uint32_t row, uint32_t end)
{
	struct lines lines = lines_new((uint32_t)COLS);

	if (display->page == PAGE_DETAIL)
		add_detail(&lines, display->shown, display->detailed);
	else if (display->page == PAGE_FINDINGS)
		add_findings(&lines, display->shown, UINT32_MAX);
	for (size_t i = 0; display->page == PAGE_HELP && i < ARRAY_SIZE(help); i++)
		lines_add(&lines, STYLE_PLAIN, "%s", help[i]);
	display->page_rows = (uint32_t)rise(row, end);
	display->scrolled =
		MIN(display->scrolled, (uint32_t)rise(display->page_rows, lines.all->len));
	put_lines(&lines, display->scrolled, row, end);
}

static struct words keys_text(const struct display *display)
{
	if (display->typing)
		return words_of("Filter: %s_   (Enter keeps it, Esc clears it)",
				display->view.search);
	if (display->page != PAGE_TABLE)
		return words_of("Esc back  Up/Down scroll  p %s  q quit",
				display->paused ? "resume (PAUSED)" : "pause");
	return words_of(
		"Tab group  Enter open  s sort  / filter  f findings  p pause  ? help  q quit");
}

void screen_draw(struct display *display)
{
	const uint32_t end = (uint32_t)MAX(LINES, 1) - 1;
	struct lines ports = lines_new((uint32_t)COLS);
	uint32_t row;

	attrset(A_NORMAL);
	erase();
	if (display->shown)
		pane_ports(&ports, display->shown);
	else
		lines_add(&ports, STYLE_PLAIN, "Listening...");
	row = put_lines(&ports, 0, 0, end) + 1;
	if (display->shown)
		(display->page == PAGE_TABLE ? put_table : put_text)(display, row, end);
	put(end, keys_text(display).text, A_REVERSE);
	refresh();
}
