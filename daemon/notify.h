/* Notices for systemd, or any other supervisor that sets NOTIFY_SOCKET. Without that they cost nothing. */
#pragma once

void pdb_notify_ready(void);
void pdb_notify_reloading(void);
void pdb_notify_stopping(void);
