#!/usr/bin/env bash
# Builds the release tarball for this machine's platform, with a checksum beside it, and prints its
# path. It needs a git checkout and GNU tar.
#
#   deploy/make-tarball.sh [--profile release] [--out target/dist]
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
profile=release
out=${CARGO_TARGET_DIR:-$checkout/target}/dist
while (($#)); do
  case $1 in
    --profile) profile=${2:?--profile needs a value} ;;
    --out) out=${2:?--out needs a value} ;;
    *) echo "usage: $0 [--profile NAME] [--out FOLDER]" >&2 && exit 2 ;;
  esac
  shift 2
done
mkdir -p "$out"
out=$(cd "$out" && pwd)
cd "$checkout"

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
root=$stage/root

# The failpoints belong to the fault harness, and a build of the whole workspace has them.
features=$(cargo tree --locked -p ebb -e normal --prefix none -f '{p} {f}')
if [[ $features == *failpoints* ]]; then
  echo "error: ebb would be built with failpoints" >&2
  exit 1
fi
PATH=$PATH:$root/bin cargo install --locked --no-track --path node --profile "$profile" --root "$root"

mkdir "$root/completions"
"$root/bin/ebb" completions bash >"$root/completions/ebb.bash"
"$root/bin/ebb" completions zsh >"$root/completions/_ebb"
"$root/bin/ebb" completions fish >"$root/completions/ebb.fish"
# In their places, so that the links between them hold.
git ls-files -z ':(glob)*.md' docs examples deploy ':!deploy/*.sh' ':!deploy/*.test.yml' |
  xargs -0 cp --parents -t "$root"
find "$root" -type f -exec chmod 644 {} +
chmod 755 "$root/bin/ebb"

version=$("$root/bin/ebb" --version | cut -d' ' -f2)
name=ebb-$version-$(rustc --print host-tuple)
[[ $profile == release ]] || name+=-$profile
mv "$root" "$stage/$name"

# The archive does not show the builder's user, umask or clock, or the order of its folders.
changed=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
tar -c -C "$stage" --format=ustar --sort=name --mtime="@$changed" --owner=0 --group=0 \
  --numeric-owner --mode=u=rwX,go=rX,a-s "$name" | gzip -n >"$out/$name.tar.gz"
(cd "$out" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "$out/$name.tar.gz"
