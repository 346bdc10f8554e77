#include "cli/ibsm-lab/traffic/plot.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"

/* In pixels. */
enum {
	AREA_WIDTH = 340,
	AREA_HEIGHT = 260,
	MARGIN_LEFT = 70,
	MARGIN_RIGHT = 24,
	MARGIN_TOP = 16,
	MARGIN_BOTTOM = 62,
	PANEL_WIDTH = MARGIN_LEFT + AREA_WIDTH + MARGIN_RIGHT,
	PANEL_HEIGHT = MARGIN_TOP + AREA_HEIGHT + MARGIN_BOTTOM,
	LINE_HEIGHT = 18,
	MAX_TICKS = 8,
};

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const char *const colours[] = { "#0072b2", "#d55e00", "#009e73", "#cc79a7",
				       "#e69f00", "#56b4e9", "#000000" };
static const char *const dashes[] = { "none", "7 3", "2 3", "9 3 2 3" };

/* An axis runs from first * step to last * step, in values or in their logarithms. */
struct range {
	enum plot_scale scale;
	double step;
	int first, last;
};

static double warp(enum plot_scale scale, double value)
{
	return scale == PLOT_LINEAR ? value : scale == PLOT_LOG ? log10(value) : log2(value);
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
	double power = pow(10, floor(log10(least)));

	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static struct range fit_range(enum plot_scale scale, double low, double high)
{
	struct range range = { scale, 1, 0, 1 };

	if (!(high > 0))
		return range;
	low = scale == PLOT_LINEAR ? 0 : warp(scale, low);
	high = warp(scale, high);
	range.step = scale == PLOT_LINEAR ? round_step(high / (MAX_TICKS - 1)) :
					    fmax(ceil((high - low) / MAX_TICKS), 1);
	range.first = (int)floor(low / range.step);
	/* A value just above a tick does not extend the axis to the next one. */
	range.last = MAX((int)ceil(high / range.step - 0.02), range.first + 1);
	return range;
}

/* From 0 to 1 along the axis. */
static double position(const struct range *range, double value)
{
	double steps = warp(range->scale, fmax(value, 1e-30)) / range->step;

	return fmin(fmax((steps - range->first) / (range->last - range->first), 0), 1.02);
}

static void write_text(FILE *file, const char *text)
{
	for (; *text; text++) {
		if (strchr("<>&", *text))
			fprintf(file, "&#%d;", *text);
		else
			fputc(*text, file);
	}
	fputs("</text>\n", file);
}

static void write_tick_label(FILE *file, const struct range *range, int tick)
{
	static const char *const prefixes[] = { "", "K", "M", "G" };
	double at = tick * range->step;

	if (range->scale == PLOT_BYTES)
		fprintf(file, "%d%s</text>\n", 1 << (int)at % 10, prefixes[(int)at / 10]);
	else
		fprintf(file, "%.8g</text>\n", range->scale == PLOT_LOG ? pow(10, at) : at);
}

static void write_axes(FILE *file, const struct range *x, const struct range *y)
{
	for (int tick = x->first; tick <= x->last; tick++) {
		double at = (double)AREA_WIDTH * (tick - x->first) / (x->last - x->first);

		fprintf(file, "<path d='M%.1f 0v%d' stroke='#ddd'/>", at, AREA_HEIGHT);
		fprintf(file, "<text x='%.1f' y='%d' text-anchor='middle'>", at, AREA_HEIGHT + 17);
		write_tick_label(file, x, tick);
	}
	for (int tick = y->first; tick <= y->last; tick++) {
		double at = (double)AREA_HEIGHT * (y->last - tick) / (y->last - y->first);

		fprintf(file, "<path d='M0 %.1fh%d' stroke='#ddd'/>", at, AREA_WIDTH);
		fprintf(file, "<text x='-6' y='%.1f' text-anchor='end'>", at + 4);
		write_tick_label(file, y, tick);
	}
	fprintf(file, "<path d='M0 0v%dh%d' stroke='#444' fill='none'/>\n", AREA_HEIGHT,
		AREA_WIDTH);
}

static void open_curve(FILE *file, size_t curve)
{
	const char *colour = colours[curve % ARRAY_SIZE(colours)];

	fprintf(file, "<g stroke='%s' fill='%s' stroke-width='1.6'>\n", colour, colour);
	fprintf(file, "<path fill='none' stroke-dasharray='%s' d='",
		dashes[curve % ARRAY_SIZE(dashes)]);
}

static void write_curve(FILE *file, const struct plot_point *points, size_t count,
			const struct range *x, const struct range *y)
{
	for (size_t i = 0; i < count; i++)
		if (!isnan(points[i].y))
			fprintf(file, "%c%.1f %.1f", i && !isnan(points[i - 1].y) ? 'L' : 'M',
				AREA_WIDTH * position(x, points[i].x),
				AREA_HEIGHT * (1 - position(y, points[i].y)));
	fputs("'/>\n", file);
	for (const struct plot_point *point = points; point < points + count; point++) {
		double at = AREA_WIDTH * position(x, point->x);

		if (isnan(point->y))
			continue;
		if (point->margin > 0)
			fprintf(file, "<path d='M%.1f %.1fV%.1f'/>", at,
				AREA_HEIGHT * (1 - position(y, point->y - point->margin)),
				AREA_HEIGHT * (1 - position(y, point->y + point->margin)));
		fprintf(file, "<circle cx='%.1f' cy='%.1f' r='3'%s/>\n", at,
			AREA_HEIGHT * (1 - position(y, point->y)),
			point->is_hollow ? " fill='#fff'" : "");
	}
	fputs("</g>\n", file);
}

static void write_panel(FILE *file, const struct plot *plot, size_t index)
{
	const struct plot_panel *panel = &plot->panels[index];
	size_t count = plot->points_per_curve;
	double low = INFINITY, high = 0;

	for (size_t i = 0; i < plot->curve_count * count; i++) {
		if (panel->points[i].y > 0) {
			low = fmin(low, panel->points[i].y);
			high = fmax(high, panel->points[i].y);
		}
	}
	struct range x = fit_range(plot->x.scale, panel->points[0].x, panel->points[count - 1].x);
	/* Within one decade, a logarithmic axis would have nothing to read a value against. */
	struct range y = fit_range(high < 10 * low ? PLOT_LINEAR : panel->y.scale, low, high);

	fprintf(file, "<g transform='translate(%zu %d)'>\n", index * PANEL_WIDTH + MARGIN_LEFT,
		MARGIN_TOP);
	write_axes(file, &x, &y);
	fprintf(file, "<text x='%d' y='%d' text-anchor='middle'>", AREA_WIDTH / 2,
		AREA_HEIGHT + 38);
	write_text(file, plot->x.title);
	fprintf(file, "<text transform='translate(%d %d) rotate(-90)' text-anchor='middle'>",
		16 - MARGIN_LEFT, AREA_HEIGHT / 2);
	write_text(file, panel->y.title);
	for (size_t curve = 0; curve < plot->curve_count; curve++) {
		open_curve(file, curve);
		write_curve(file, &panel->points[curve * count], count, &x, &y);
	}
	fputs("</g>\n", file);
}

void plot_write(const struct plot *plot, FILE *file)
{
	size_t width = plot->panel_count * PANEL_WIDTH;
	size_t height = PANEL_HEIGHT + (plot->curve_count + 1) * LINE_HEIGHT;

	fprintf(file,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%zu' height='%zu' viewBox='0 0 %zu %zu' "
		"font-family='sans-serif' font-size='12' fill='#222'>\n"
		"<rect width='100%%' height='100%%' fill='#fff'/>\n",
		width, height, width, height);
	for (size_t i = 0; i < plot->panel_count; i++)
		write_panel(file, plot, i);
	for (size_t curve = 0; curve < plot->curve_count; curve++) {
		size_t y = PANEL_HEIGHT + curve * LINE_HEIGHT;

		open_curve(file, curve);
		fprintf(file, "M%d %zuh32'/></g><text x='%d' y='%zu'>", MARGIN_LEFT, y - 4,
			MARGIN_LEFT + 40, y);
		write_text(file, plot->labels[curve]);
	}
	fprintf(file, "<text x='%d' y='%zu' font-size='11' fill='#666'>", MARGIN_LEFT,
		height - LINE_HEIGHT + 4);
	write_text(file, plot->footnote);
	fputs("</svg>\n", file);
}
