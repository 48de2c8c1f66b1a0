# shellcheck shell=bash
# Private PostgreSQL servers, for deploy/cluster and tests/with-postgres. Source it.
#
# A server keeps its data, its log and its Unix socket in one folder that only it and its starter can enter. On that
# socket, the superuser `postgres` and the ordinary role `profdb` need no password; everyone else, and all of TCP, does.

POSTGRES_BIN=${PROFDB_POSTGRES_BIN:-/usr/lib/postgresql/15/bin}
# These would send the clients to another server.
unset "${!PG@}"

has_postgres() {
    [[ -x $POSTGRES_BIN/postgres ]]
}

# as_server PROGRAM ARGUMENT...: PostgreSQL refuses to run as root.
as_server() {
    local drop=()
    ((EUID != 0)) || drop=(setpriv --reuid postgres --regid postgres --clear-groups)
    (cd / && "${drop[@]}" "$POSTGRES_BIN/$1" "${@:2}")
}

# server_folder FOLDER
server_folder() {
    mkdir -m 700 "$1"
    ((EUID == 0)) || return 0
    chown postgres: "$1"
    if ! setpriv --reuid postgres --regid postgres --clear-groups test -w "$1"; then
        echo "The user postgres cannot reach $1; choose a folder whose parents everyone may enter." >&2
        return 1
    fi
}

# server_create FOLDER
server_create() {
    server_folder "$1" &&
        as_server initdb --pgdata "$1/data" --username postgres --auth reject --encoding UTF8 --locale C \
            --no-sync >/dev/null &&
        printf '%s\n' 'local all postgres,profdb trust' 'local replication postgres trust' \
            'local all all scram-sha-256' 'host all all 127.0.0.1/32 scram-sha-256' >"$1/data/pg_hba.conf"
}

# server_start FOLDER PORT [SETTING=VALUE...]: without listen_addresses among them, it has only its socket.
server_start() {
    local folder=$1 port=$2
    shift 2
    as_server pg_ctl start --silent --pgdata "$folder/data" --log "$folder/log" --timeout 300 \
        --options "$(printf -- '-c %q ' listen_addresses= "port=$port" "unix_socket_directories=$folder" "$@")" </dev/null
}

server_is_running() {
    [[ -e $1/data/postmaster.pid ]] && as_server pg_ctl status --pgdata "$1/data" >/dev/null
}

# server_stop FOLDER fast|immediate
server_stop() {
    ! server_is_running "$1" || as_server pg_ctl stop --silent --pgdata "$1/data" --mode "$2" --timeout 300
}

# server_port FOLDER: of a running server.
server_port() {
    sed -n 4p "$1/data/postmaster.pid"
}

# server_sql FOLDER: runs standard input as the superuser.
server_sql() {
    "$POSTGRES_BIN/psql" --no-psqlrc --quiet --tuples-only --no-align --set ON_ERROR_STOP=1 \
        --host "$1" --port "$(server_port "$1")" --username postgres --dbname postgres
}
