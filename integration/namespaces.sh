#!/usr/bin/env bash
# Three hosts, each a network namespace with an address of its own, form a cluster by joining over
# TLS and survive a partition. It needs `curl`, `ip` and `mariadb`, and takes `ebb` from PATH. Where
# namespaces cannot be made, as without root, it says so and skips the test.
#
# A fourth namespace holds the switch, so the machine's own network stays as it is.
set -euo pipefail

readonly prefix=ebb-$$ patience_s=120
dir=$(mktemp -d)
pids=()

clean_up() {
  local status=$? name
  if ((${#pids[@]})); then
    kill -KILL "${pids[@]}" 2>/dev/null || true
    wait "${pids[@]}" 2>/dev/null || true
  fi
  for name in switch 1 2 3; do
    ip netns delete "$prefix-$name" 2>/dev/null || true
  done
  if ((status)); then
    tail -n 20 "$dir"/*.log >&2 || true
  fi
  rm -rf "$dir"
}
trap clean_up EXIT
trap 'exit 1' INT TERM

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

switch() { ip -n "$prefix-switch" "$@"; }
address() { echo "10.88.0.$1"; }

add_host() {
  ip netns add "$prefix-$1"
  switch link add name "port$1" type veth peer name eth0 netns "$prefix-$1"
  switch link set "port$1" master lan up
  ip -n "$prefix-$1" address add "$(address "$1")/24" dev eth0
  ip -n "$prefix-$1" link set eth0 up
  ip -n "$prefix-$1" link set lo up
}

# The spare link only shows that the kernel has that kind.
make_switch() {
  ip netns add "$prefix-switch" &&
    switch link add name lan up type bridge &&
    switch link add name spare type veth
}

# Every host uses the same ports, and listens on other addresses than it advertises.
start_node() {
  ip netns exec "$prefix-$1" ebb start --data-dir "$dir/$1" --peer-address 0.0.0.0:2884 \
    --advertise-address "$(address "$1"):2884" --tls-dir "$dir/certs/$(address "$1")" \
    --sql-address 0.0.0.0:2881 --http-address 0.0.0.0:2883 "${@:2}" >>"$dir/$1.log" 2>&1 &
  pids+=($!)
}

# Root logs in from loopback only, so the client runs on the node's host.
sql() {
  ip netns exec "$prefix-$1" mariadb --no-defaults -h127.0.0.1 -P2881 -uroot@test test \
    --batch --skip-column-names --comments -e "$2" 2>&1
}

# Waits until a query on a node gives the expected answer.
expect() {
  local deadline=$((SECONDS + patience_s)) answer
  until answer=$(sql "$1" "$2") && [[ $answer == "$3" ]]; do
    ((SECONDS < deadline)) || fail "on node $1, '$2' gives '$answer' and not '$3'"
    sleep 0.2
  done
}

# What a command prints on the second host must hold $1.
from_afar() {
  local answer
  answer=$(ip netns exec "$prefix-2" "${@:2}" 2>&1) || true
  [[ $answer == *"$1"* ]] || fail "'${*:2}' gives '$answer' and not '$1'"
}

# Rows from $2 to $3, which reach every tablet.
insert() { expect "$1" "REPLACE INTO t VALUES $(seq -s, -f '(%g)' "$2" "$3")" ""; }

for program in curl ip mariadb ebb; do
  command -v "$program" >/dev/null || fail "$program is not in PATH"
done
if ! why=$(make_switch 2>&1); then
  echo "SKIPPED: this test needs root, network namespaces, bridges and veth. ip says: $why"
  exit 0
fi
for node in 1 2 3; do
  add_host "$node"
done

ebb certs --dir "$dir/certs" "$(address 1)" "$(address 2)" "$(address 3)" >/dev/null

echo "One node starts alone, and two join it."
start_node 1
expect 1 "CREATE TABLE IF NOT EXISTS t (id INT PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 6" ""
insert 1 1 60
for node in 2 3; do
  start_node "$node" --join "$(address 1):2884"
done
for node in 1 2 3; do
  expect 1 "SELECT COUNT(*), SUM(ROLE = 'LEADER') FROM oceanbase.DBA_OB_TABLE_LOCATIONS
    WHERE TABLE_NAME = 't' AND SVR_IP = '$(address "$node")'" $'6\t2'
done
expect 3 "CHECK TABLE t" $'test.t\tcheck\tstatus\tOK'

echo "Clients on other hosts must use TLS, and health checks need not."
ca=$dir/certs/ca.crt
expect 1 "CREATE USER IF NOT EXISTS app IDENTIFIED BY 'secret'" ""
client=(mariadb --no-defaults "-h$(address 1)" -P2881 -e "SELECT CONCAT('as ', USER())")
verified=(--ssl-ca="$ca" --ssl-verify-server-cert)
from_afar "ERROR 3159" "${client[@]}" -uapp@test -psecret --skip-ssl
from_afar "as app@$(address 2)" "${client[@]}" -uapp@test -psecret "${verified[@]}"
from_afar "ERROR 1045" "${client[@]}" -uroot@test "${verified[@]}"
from_afar "must use HTTPS" curl -sS --noproxy '*' "http://$(address 1):2883/"
from_afar Unauthorized curl -sS --noproxy '*' --cacert "$ca" "https://$(address 1):2883/"
for path in ui/ metrics; do
  from_afar "must use HTTPS" curl -sS --noproxy '*' "http://$(address 1):2883/$path"
done
https=(curl -sS --noproxy '*' --cacert "$ca")
from_afar "needs HTTP Basic" "${https[@]}" -H 'Host: localhost' "https://$(address 1):2883/metrics"
from_afar "from loopback only" "${https[@]}" -H "Origin: https://$(address 1):2883" \
  --json '{"account": "root@test", "password": ""}' "https://$(address 1):2883/ui/api/login"
from_afar '"ready":true' curl -sS --noproxy '*' "http://$(address 1):2883/health"

echo "The first node is cut off, and the others go on."
expect 1 "SELECT /*+ READ_CONSISTENCY(EVENTUAL) */ COUNT(*) FROM t" 60
switch link set port1 nomaster
insert 2 61 120
expect 3 "CREATE TABLE IF NOT EXISTS later (id INT PRIMARY KEY)" ""
expect 3 "SELECT COUNT(*) FROM t" 120
expect 1 "SELECT /*+ READ_CONSISTENCY(EVENTUAL) */ COUNT(*) FROM t" 60
for statement in "SELECT COUNT(*) FROM t" "DELETE FROM t WHERE id = 0"; do
  answer=$(sql 1 "SET ob_query_timeout = 2000000; $statement") && fail "alone, it ran '$statement'"
  [[ $answer =~ ERROR\ (4012|4038) ]] || fail "alone, it answers '$statement' with '$answer'"
done

echo "The network heals, and it catches up."
switch link set port1 master lan
expect 1 "SELECT /*+ READ_CONSISTENCY(EVENTUAL) */ COUNT(*) FROM t" 120
insert 1 121 180
expect 1 "SELECT COUNT(*) FROM later" 0
for node in 1 2 3; do
  expect "$node" "SELECT COUNT(*), SUM(id) FROM t" $'180\t16290'
done
expect 1 "CHECK TABLE t" $'test.t\tcheck\tstatus\tOK'
for pid in "${pids[@]}"; do
  kill -0 "$pid" || fail "a node has stopped"
done
echo PASSED
