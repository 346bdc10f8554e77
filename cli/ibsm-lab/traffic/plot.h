/* Line charts as SVG: panels side by side that share their curves, their x axis and a legend. */
#ifndef CLI_IBSM_LAB_TRAFFIC_PLOT_H
#define CLI_IBSM_LAB_TRAFFIC_PLOT_H

#include <stdbool.h>
#include <stdio.h>

enum plot_scale {
	PLOT_LINEAR, /* from 0 */
	PLOT_LOG,
	PLOT_BYTES, /* logarithmic, in powers of two */
};

struct plot_axis {
	const char *title;
	enum plot_scale scale;
};

struct plot_point {
	double x, y;   /* y is NAN to leave it out */
	double margin; /* NAN or 0 for no error bar */
	bool is_hollow;
};

struct plot_panel {
	struct plot_axis y;
	struct plot_point *points; /* curve by curve */
};

struct plot {
	struct plot_axis x;
	struct plot_panel *panels;
	char **labels; /* of the curves; printable */
	size_t panel_count, curve_count, points_per_curve;
	const char *footnote;
};

void plot_write(const struct plot *plot, FILE *file);

#endif
