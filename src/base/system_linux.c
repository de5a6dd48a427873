#include "base/system.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/inet_diag.h>
#include <linux/magic.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <malloc.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

/* The first two numbers of a control file; 0 for each that is absent or a word such as "max". */
static void read_numbers(const char *path, long numbers[2])
{
    char text[64] = "";
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(text, sizeof text, file))
            text[0] = '\0';
        fclose(file);
    }

    char *rest;
    numbers[0] = strtol(text, &rest, 10);
    numbers[1] = strtol(rest, NULL, 10);
}

static long container_cpu_limit(void)
{
    long quota[2], period[2];
    read_numbers("/sys/fs/cgroup/cpu.max", quota);
    period[0] = quota[1];

    if (quota[0] <= 0) { /* Control groups version 1. */
        read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota);
        read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_period_us", period);
    }
    return quota[0] > 0 && period[0] > 0 ? (quota[0] + period[0] - 1) / period[0] : INT_MAX;
}

int system_cpu_count(void)
{
    cpu_set_t allowed;
    long cpus = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    long limit = container_cpu_limit();
    return (int)MAX(1, MIN(cpus, limit));
}

uint64_t system_memory_size(void)
{
    static const char *const limits[] = {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    uint64_t size = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        long limit[2];
        read_numbers(limits[i], limit);
        size = limit[0] > 0 ? MIN(size, (uint64_t)limit[0]) : size;
    }
    return size;
}

/* Left alone, glibc raises this threshold to 32 MiB, and each thread's heap keeps what it once needed. */
void system_return_freed_memory(void)
{
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 512 << 10);
#endif
}

static void name_end(const struct sockaddr_storage *end, __be16 *port, __be32 address[4])
{
    const struct sockaddr_in *four = (const struct sockaddr_in *)end;
    const struct sockaddr_in6 *six = (const struct sockaddr_in6 *)end;
    *port = end->ss_family == AF_INET ? four->sin_port : six->sin6_port;
    if (end->ss_family == AF_INET)
        address[0] = four->sin_addr.s_addr;
    else
        memcpy(address, &six->sin6_addr, sizeof six->sin6_addr);
}

static bool describe_peer(const struct sockaddr_storage *local, const struct sockaddr_storage *peer,
                          struct inet_diag_msg *description)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                  {(uint8_t)peer->ss_family, IPPROTO_TCP, .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
    name_end(peer, &question.body.id.idiag_sport, question.body.id.idiag_src);
    name_end(local, &question.body.id.idiag_dport, question.body.id.idiag_dst);

    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer = {0};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;

    bool ok = send(fd, &question, sizeof question, 0) > 0 &&
              recv(fd, &answer, sizeof answer, MSG_DONTWAIT) == (ssize_t)sizeof answer;
    close(fd);
    *description = answer.body;
    return ok && answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
}

/* A socket that its process has closed has no inode, and reads as root's. Users of other namespaces read as nobody. */
bool system_peer_is_same_user(const struct sockaddr_storage *local, const struct sockaddr_storage *peer)
{
    enum { NOBODY = 65534 };
    struct inet_diag_msg end;
    return describe_peer(local, peer, &end) && end.idiag_state == TCP_ESTABLISHED && end.idiag_inode &&
           end.idiag_uid == geteuid() && end.idiag_uid != NOBODY;
}

/* First touch is eight times faster on huge pages. They are 2 MiB only where small pages are 4 KiB; Arm hosts
 * with 64 KiB pages would hand out 512 MiB at a time. */
static void *prefer_huge_pages(void *pages, size_t size)
{
    if (pages == MAP_FAILED)
        return NULL;
    if (size >= HUGE_PAGE && sysconf(_SC_PAGESIZE) == 4096)
        madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

/* The kernel aligns a mapping to huge pages when its length is a multiple of them. */
static size_t mapped_size(size_t size)
{
    return size < HUGE_PAGE ? size : divide_up(size, HUGE_PAGE) * HUGE_PAGE;
}

void *system_pages_take(size_t size)
{
    size = mapped_size(size);
    return prefer_huge_pages(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
}

void *system_pages_grow(void *pages, size_t size, size_t new_size)
{
    new_size = mapped_size(new_size);
    return prefer_huge_pages(mremap(pages, mapped_size(size), new_size, MREMAP_MAYMOVE), new_size);
}

void system_pages_return(void *pages, size_t size)
{
    munmap(pages, mapped_size(size));
}

uint64_t system_process_space(void)
{
    struct stat info;
    return stat("/proc/self/ns/pid", &info) == 0 ? info.st_ino : 0;
}

int system_unnamed_file(const char *folder)
{
    if (access("/proc/self/fd", X_OK) != 0) /* Naming the file goes through it. */
        return -1;
    return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
}

bool system_name_file(int fd, const char *path)
{
    char self[40];
    snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* On ext4, writing into blocks that are already allocated takes a third less time. Elsewhere it can cost a
 * round trip to a server, or switch compression off. */
void system_will_write(int fd, uint64_t offset, size_t size)
{
    struct statfs volume;
    if (size >= 64 * KIB && fstatfs(fd, &volume) == 0 && volume.f_type == EXT4_SUPER_MAGIC)
        fallocate(fd, 0, (off_t)offset, (off_t)size);
}
