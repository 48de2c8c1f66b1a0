/* A notice is one datagram of assignments, which is too little to load libsystemd for. */
#include "daemon/notify.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/time.h"
#include "daemon/log.h"

static void notify(const char *notice)
{
    struct pdb_str name = pdb_str_of(getenv("NOTIFY_SOCKET"));
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (name.len == 0 || name.len > sizeof address.sun_path)
        return;
    memcpy(address.sun_path, name.data, name.len);
    if (name.data[0] == '@') /* An abstract socket. */
        address.sun_path[0] = '\0';
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + name.len);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1}, sizeof(struct timeval)) != 0 ||
        sendto(fd, notice, strlen(notice), 0, (const struct sockaddr *)&address, size) < 0)
        pdb_log_warning("cannot notify the supervisor at %s: %s", name.data, strerror(errno));
    if (fd >= 0)
        close(fd);
}

void pdb_notify_ready(void)
{
    notify("READY=1");
}

void pdb_notify_reloading(void)
{
    char notice[64];
    snprintf(notice, sizeof notice, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, pdb_time_monotonic() / PDB_MICROSECOND);
    notify(notice);
}

void pdb_notify_stopping(void)
{
    notify("STOPPING=1");
}
