#!/usr/bin/env bash
# A throwaway PostgreSQL on loopback, whose password is in PGPASSWORD.
#   postgres.sh start DIR [OPTION…]   makes it if need be, starts it, and prints its URL
#   postgres.sh crash DIR             stops it at once, if it is running
#   postgres.sh programs              prints the folder of PostgreSQL's programs
set -euo pipefail

initdb=$({ compgen -G '/usr/lib/postgresql/*/bin/initdb' || command -v initdb; } | sort -V | tail -n 1)
programs=$(dirname "$initdb")
folder=${2:-}

# PostgreSQL's programs refuse to run as root.
postgres() {
  local as_user=()
  ((EUID != 0)) || as_user=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
  (cd "$folder" && PGDATA=$PWD/data "${as_user[@]}" "$programs/$1" "${@:2}")
}

create() {
  install -d -m 700 "$folder"
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])' >"$folder/port"
  echo "$PGPASSWORD" >"$folder/password"
  ((EUID != 0)) || chown -R nobody "$folder"
  postgres initdb --username gfxboard --auth password --pwfile password --encoding UTF8 --locale C --no-sync >/dev/null
}

case $1 in
  start)
    [[ -d $folder ]] || create
    port=$(<"$folder/port")
    postgres pg_ctl start --wait --silent --log log \
      --options "-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300 ${*:3}"
    echo "postgres://gfxboard@127.0.0.1:$port"
    ;;
  crash) [[ ! -e $folder/data/postmaster.pid ]] || postgres pg_ctl stop --mode immediate --silent ;;
  programs) echo "$programs" ;;
esac
