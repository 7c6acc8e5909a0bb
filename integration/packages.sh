#!/usr/bin/env bash
# Installs Ebb in both ways that docs/install.md gives, and runs `ebb demo` from each, outside the
# checkout. To be quick it uses the dev profile and the checkout's target folder, where the second
# way finds what the first has built. That replaces `debug/ebb` there.
set -euo pipefail
cd "$(dirname "$0")/.."

CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR CARGO_PROFILE_DEV_DEBUG=false
dir=$(mktemp -d)
repository=ebb-snapshot-$$

# With the copies that Cargo keeps of every repository that it has installed from.
remove_sources() {
  rm -rf "${dir:?}/$repository" "${CARGO_HOME:-$HOME/.cargo}"/git/{db,checkouts}/"$repository"-*
}
trap 'remove_sources; rm -rf "$dir"' EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# The tracked files as they are now, in a repository of one commit, since Cargo cannot clone a
# shallow checkout. Their times are new, so that Cargo builds them again.
snapshot() (
  mkdir "$1"
  git ls-files -z | tar -c --null --ignore-failed-read -T - | tar -x -m -C "$1"
  cd "$1"
  export GIT_CONFIG_GLOBAL=/dev/null
  git init -q -b main
  git add --force .
  git -c user.name=ebb -c user.email= commit -q -m snapshot
)

snapshot "$dir/$repository"
# The tarball comes first. Cargo takes files that it has cloned to be unchanged, so it would install
# whatever an earlier run left in the target folder.
tarball=$("$dir/$repository/deploy/make-tarball.sh" --profile dev --out "$dir")
# Without --locked, any crate's new release would make this a build of nearly everything.
PATH=$PATH:$dir/installed/bin \
  cargo install --locked --git "file://$dir/$repository" ebb --profile dev --root "$dir/installed"
diff <(ls "$dir/installed/bin") <(echo ebb)
remove_sources

cd "$dir"
sha256sum --check "$tarball.sha256"
tar -xzf "$tarball"
unpacked=${tarball%.tar.gz}
for file in README.md docs/install.md examples/README.md deploy/{ebb.service,ebb.toml,alerts.yml} \
  completions/{ebb.bash,_ebb,ebb.fish}; do
  [[ -s $unpacked/$file ]] || fail "the tarball lacks $file"
done

if command -v systemd-analyze >/dev/null; then
  sed "s|/usr/local/bin|$unpacked/bin|" "$unpacked/deploy/ebb.service" >ebb.service
  # A misspelt setting is only a warning.
  remarks=$(systemd-analyze verify ./ebb.service 2>&1) || fail "$remarks"
  [[ $remarks != *ebb.service* ]] || fail "$remarks"
else
  echo "SKIPPED: the check of the unit, which needs systemd-analyze"
fi

# Side by side, since a demo mostly waits for its rows to expire.
installed/bin/ebb demo >installed.log 2>&1 &
first=$!
status=0
"$unpacked/bin/ebb" demo >unpacked.log 2>&1 || status=$?
wait "$first" || status=$?
tail -n "$((status ? 40 : 2))" installed.log unpacked.log
exit "$status"
