#include "app/remote/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"

enum { STREAMS = 2 };

/* SIGPIPE ends the child at its next line, should this process be killed. */
static int spawn(const Child *child, int pipes[STREAMS][2], pid_t *pid)
{
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGPIPE);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, pipes[0][1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, pipes[1][1], STDERR_FILENO);

    int failure = posix_spawnp(pid, child->arguments.at[0], &actions, &attributes, (char *const *)child->arguments.at,
                               (char *const *)child->environment.at);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

/* The lock keeps another thread's child from inheriting these pipes. Returns an errno value. */
static int start(const Child *child, struct pollfd streams[STREAMS], pid_t *pid)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int pipes[STREAMS][2] = {{-1, -1}, {-1, -1}}, failure = 0;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < STREAMS; i++)
        if (pipe(pipes[i]) != 0 || fcntl(pipes[i][0], F_SETFD, FD_CLOEXEC) || fcntl(pipes[i][1], F_SETFD, FD_CLOEXEC))
            failure = errno;

    failure = failure ? failure : spawn(child, pipes, pid);
    for (size_t i = 0; i < STREAMS; i++) {
        close(pipes[i][1]);
        streams[i] = (struct pollfd){pipes[i][0], POLLIN, 0};
    }
    pthread_mutex_unlock(&lock);
    return failure;
}

/* `pending` keeps a line that has not ended yet. */
static LineVerdict hear(const Child *child, struct pollfd *stream, Buffer *pending)
{
    ssize_t size = read(stream->fd, buffer_room(pending, 64 * KIB), 64 * KIB);
    if (size > 0) {
        pending->len += (size_t)size;
    } else if (size == 0 || errno != EINTR) {
        close(stream->fd);
        stream->fd = -1;
        buffer_char(pending, '\n');
    }

    LineVerdict verdict = LINE_IS_IDLE;
    Str rest = buffer_view(pending);
    while (verdict != LINE_IS_ENOUGH && memchr(rest.at, '\n', rest.len)) {
        Str line = str_split(&rest, '\n');
        LineVerdict own = line.len ? child->listen(child->context, line) : LINE_IS_IDLE;
        verdict = MAX(verdict, own);
    }

    memmove(pending->at, rest.at, rest.len);
    pending->len = rest.len;
    return verdict;
}

static time_t now_s(void)
{
    return clock_steady_ns() / 1000000000;
}

/* False if it was not heard to its end. */
static bool follow(const Child *child, struct pollfd streams[STREAMS], ChildEnd *end)
{
    Buffer pending[STREAMS] = {0};
    bool goes_on = true;
    for (time_t progressed_s = now_s(); goes_on && (streams[0].fd >= 0 || streams[1].fd >= 0);) {
        bool any = poll(streams, STREAMS, 1000) > 0;
        for (size_t i = 0; any && goes_on && i < STREAMS; i++) {
            LineVerdict verdict = streams[i].revents ? hear(child, &streams[i], &pending[i]) : LINE_IS_IDLE;
            progressed_s = verdict == LINE_IS_PROGRESS ? now_s() : progressed_s;
            goes_on = verdict != LINE_IS_ENOUGH;
        }
        end->ran_out_of_time = now_s() - progressed_s > child->patience_s;
        goes_on = goes_on && !end->ran_out_of_time;
    }

    for (size_t i = 0; i < STREAMS; i++)
        buffer_free(&pending[i]);
    return goes_on;
}

ChildEnd child_run(const Child *child)
{
    struct pollfd streams[STREAMS];
    pid_t pid = 0;
    ChildEnd end = {.start_failure = start(child, streams, &pid), .code = -1};
    if (!end.start_failure && !follow(child, streams, &end))
        kill(pid, SIGKILL);

    for (size_t i = 0; i < STREAMS; i++)
        close(streams[i].fd);

    int status = -1;
    while (!end.start_failure && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    end.code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    return end;
}
