// SPDX-License-Identifier: BSD-3-Clause
#include "render/top/display.h"

#include <curses.h>

#define ESCAPE 27
#define DELETE 127

static bool is_same_entry(const struct scene_flow *a, const struct scene_flow *b,
			  enum grouping grouping)
{
	return grouping == BY_FLOW
		       ? a->row.id == b->row.id
		       : !strcmp(group_name(a, grouping).text, group_name(b, grouping).text);
}

static const struct scene_flow *selected_flow(const struct display *display)
{
	return display->table && display->selected < display->table->len
		       ? table_entry(display->table, display->selected)->flow
		       : NULL;
}

static void make_table(struct display *display)
{
	g_clear_pointer(&display->table, g_array_unref);
	display->table = display->shown ? table_make(display->shown, &display->view) : NULL;
	display->selected = 0;
}

/* The selection follows its entry, unless it is at the top, where it stays with the worst. */
static void show_latest(struct display *display)
{
	const struct scene_flow *selected = display->selected ? selected_flow(display) : NULL;
	struct scene *old = display->shown;

	if (!display->latest)
		return;
	display->shown = display->latest;
	make_table(display);
	for (guint i = 0; selected && i < display->table->len; i++)
		if (is_same_entry(table_entry(display->table, i)->flow, selected,
				  display->view.grouping))
			display->selected = i;
	if (old && old != display->shown)
		scene_free(old);
}

void display_take(struct display *display, struct scene *scene)
{
	if (display->latest != display->shown)
		scene_free(display->latest);
	display->latest = scene;
	if (!display->paused || !display->shown)
		show_latest(display);
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

static void type(struct display *display, int key)
{
	char *search = display->view.search;
	const size_t length = strlen(search);

	display->typing = !is_enter(key) && key != ESCAPE;
	if (key == ESCAPE) {
		*search = '\0';
	} else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
		*(g_utf8_find_prev_char(search, search + length) ?: search) = '\0';
	} else if (key >= ' ' && key <= UCHAR_MAX && length + 1 < SEARCH_SIZE) {
		search[length] = (char)key;
		search[length + 1] = '\0';
	}
	make_table(display);
}

/* A page of text is held to its length when it is drawn. */
static void move_by(struct display *display, int64_t rows)
{
	const int64_t last = display->table && display->table->len ? display->table->len - 1 : 0;

	if (display->page == PAGE_TABLE)
		display->selected = (uint32_t)CLAMP(display->selected + rows, 0, last);
	else
		display->scrolled = (uint32_t)CLAMP(display->scrolled + rows, 0, INT32_MAX);
}

static int64_t rows_of(const struct display *display, int key)
{
	switch (key) {
	case KEY_UP:
		return -1;
	case KEY_DOWN:
		return 1;
	case KEY_PPAGE:
		return -(int64_t)display->page_rows;
	case KEY_NPAGE:
		return display->page_rows;
	case KEY_HOME:
		return -INT32_MAX;
	case KEY_END:
		return INT32_MAX;
	default:
		return 0;
	}
}

static void toggle_page(struct display *display, enum page page)
{
	display->page = display->page == page ? PAGE_TABLE : page;
	display->scrolled = 0;
}

static void regroup(struct display *display, enum grouping grouping, enum grouping member_of)
{
	display->page = PAGE_TABLE;
	display->view.grouping = grouping;
	display->view.member_of = member_of;
	make_table(display);
}

static void go_back(struct display *display)
{
	struct view *view = &display->view;

	if (display->page != PAGE_TABLE) {
		display->page = PAGE_TABLE;
	} else if (view->member_of != BY_FLOW) {
		regroup(display, view->member_of, BY_FLOW);
	} else {
		*view->search = '\0';
		make_table(display);
	}
}

static void enter(struct display *display)
{
	const struct scene_flow *flow = selected_flow(display);

	if (display->page != PAGE_TABLE) {
		go_back(display);
	} else if (flow && display->view.grouping == BY_FLOW) {
		display->detailed = flow->row.id;
		toggle_page(display, PAGE_DETAIL);
	} else if (flow) {
		display->view.group = group_name(flow, display->view.grouping);
		regroup(display, BY_FLOW, display->view.grouping);
	}
}

bool display_press(struct display *display, int key)
{
	struct view *view = &display->view;

	if (display->typing) {
		type(display, key);
		return true;
	}
	switch (is_enter(key) ? KEY_ENTER : key) {
	case 'q':
		return false;
	case '1' ... '0' + GROUPINGS:
		regroup(display, (enum grouping)(key - '1'), BY_FLOW);
		break;
	case '\t':
		regroup(display, (view->grouping + 1) % GROUPINGS, BY_FLOW);
		break;
	case 's':
		view->order = (view->order + 1) % ORDERS;
		make_table(display);
		break;
	case 't':
		view->totals = !view->totals;
		make_table(display);
		break;
	case '/':
		display->page = PAGE_TABLE;
		display->typing = true;
		break;
	case 'p':
	case ' ':
		display->paused = !display->paused;
		if (!display->paused)
			show_latest(display);
		break;
	case 'f':
		toggle_page(display, PAGE_FINDINGS);
		break;
	case '?':
	case 'h':
		toggle_page(display, PAGE_HELP);
		break;
	case KEY_ENTER:
		enter(display);
		break;
	case ESCAPE:
	case KEY_LEFT:
		go_back(display);
		break;
	default:
		move_by(display, rows_of(display, key));
	}
	return true;
}

void display_free(struct display *display)
{
	if (display->latest != display->shown)
		scene_free(display->latest);
	g_clear_pointer(&display->shown, scene_free);
	g_clear_pointer(&display->table, g_array_unref);
}
