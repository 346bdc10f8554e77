#include "cli/ibsmd/background.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "cli/common/command.h"

static int await_start(pid_t child, int pipe_end)
{
	char started;
	int status;

	if (read(pipe_end, &started, 1) == 1)
		return EXIT_SOUND;
	if (waitpid(child, &status, 0) == child && WIFEXITED(status))
		return WEXITSTATUS(status);
	return EXIT_TROUBLE;
}

int background_enter(struct background *background, struct error *error)
{
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();

	if (child < 0)
		return error_set(error, -errno, "cannot go into the background: %m");
	close(ends[child ? 1 : 0]);
	if (child)
		_exit(await_start(child, ends[0]));
	setsid();
	background->has_parent = true;
	background->parent_pipe = ends[1];
	return 0;
}

static void write_pid_file(struct background *background, const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644);

	if (fd < 0 || dprintf(fd, "%d\n", getpid()) < 0)
		log_warning("cannot write the process ID to %s: %m", path);
	else
		background->pid_file = path;
	if (fd >= 0)
		close(fd);
}

/* A script that captures the output would otherwise wait for the daemon's end. */
static void close_streams(void)
{
	int nowhere = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; nowhere >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(nowhere, fd);
	if (nowhere > STDERR_FILENO)
		close(nowhere);
}

void background_note_started(struct background *background, const char *pid_file)
{
	if (pid_file)
		write_pid_file(background, pid_file);
	if (!background->has_parent)
		return;
	close_streams();
	dprintf(background->parent_pipe, "\n");
	close(background->parent_pipe);
	background->has_parent = false;
}

void background_end(const struct background *background)
{
	if (background->pid_file)
		unlink(background->pid_file);
}
