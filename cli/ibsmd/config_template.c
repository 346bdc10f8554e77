#include "cli/ibsmd/config_template.h"

#include <errno.h>
#include <fcntl.h>

#include "conf/settings.h"

int config_template_write(const struct config *config, const char *path, struct error *error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (!file)
		return error_set(error, -errno, "cannot write %s: %m", path);
	fputs("# For ibsmd: see ibsmd.conf(5). Options in comments are at their defaults.\n\n",
	      file);
	for (size_t i = 0; i < option_spec_count; i++) {
		if (!config->settings[i].text)
			fputs("# ", file);
		setting_write(file, option_specs[i].name,
			      settings_text(config->settings, &option_specs[i]));
	}
	int failed = ferror(file);

	return fclose(file) || failed ? error_set(error, -EIO, "cannot write %s: %m", path) : 0;
}
