#include "app/mcp/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* The commands for agents print no more than 10 MiB. */
#define MOST_KEPT (12 * MIB)
#define READ_SIZE (64 * KIB)

_Noreturn static void become_command(Job *job, int pipes[JOB_STREAMS][2], ProgramEntry *entry)
{
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    for (JobStream stream = 0; stream < JOB_STREAMS; stream++) {
        dup2(pipes[stream][1], STDOUT_FILENO + (int)stream);
        close(pipes[stream][0]);
        close(pipes[stream][1]);
    }

    *VEC_ADD(&job->arena, &job->line) = NULL;
    int status = entry((int)job->line.count - 1, (char **)job->line.at);
    fflush(stdout);
    _exit(status);
}

bool job_start(Job *job, ProgramEntry *entry, Error *err)
{
    int pipes[JOB_STREAMS][2] = {{-1, -1}, {-1, -1}};
    pid_t process = pipe(pipes[STREAM_RESULT]) == 0 && pipe(pipes[STREAM_MESSAGES]) == 0 ? fork() : -1;
    if (process == 0)
        become_command(job, pipes, entry);
    if (process < 0)
        error_set(err, STATUS_INTERNAL, "cannot start the command: %s", strerror(errno));

    job->process = MAX(process, 0);
    for (JobStream stream = 0; stream < JOB_STREAMS; stream++) {
        job->outputs[stream].fd = pipes[stream][0];
        close(pipes[stream][1]);
        if (process < 0)
            close(pipes[stream][0]);
    }
    return process > 0;
}

void job_read(Job *job, JobStream stream)
{
    JobOutput *output = &job->outputs[stream];
    ssize_t count = read(output->fd, buffer_room(&output->kept, READ_SIZE), READ_SIZE);
    if (count > 0) {
        output->size += (size_t)count;
        output->kept.len = MIN(output->size, MOST_KEPT);
    } else if (count == 0 || errno != EINTR) {
        close(output->fd);
        output->fd = -1;
    }
}

int job_wait(Job *job)
{
    for (JobStream stream = 0; stream < JOB_STREAMS; stream++)
        if (job->outputs[stream].fd >= 0)
            close(job->outputs[stream].fd);

    int status = 0;
    while (waitpid(job->process, &status, 0) < 0 && errno == EINTR)
        continue;

    job->process = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

void job_free(Job *job)
{
    if (job->process) {
        kill(job->process, SIGTERM); /* It removes its unfinished files. */
        job_wait(job);
    }

    for (JobStream stream = 0; stream < JOB_STREAMS; stream++)
        buffer_free(&job->outputs[stream].kept);
    arena_free(&job->arena);
}
