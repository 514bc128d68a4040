# Fetches the bundle, checks it, unpacks it, and runs its program. The image needs sh, tar, gzip and sha256sum.
# Usage: start.sh PATH SHA256 FOLDER PROGRAM ARGUMENT...
set -eu
path=$1 digest=$2 folder=$3 program=$4
shift 4
trap 'exit 143' TERM

fetch() {
	if [ -z "${THRESH_BUNDLE_URL:-}" ]; then
		cp "$path" "$1"
	elif command -v python3 >/dev/null; then
		python3 -c 'import os, shutil, sys, urllib.request
with open(sys.argv[1], "wb") as file:
    shutil.copyfileobj(urllib.request.urlopen(os.environ["THRESH_BUNDLE_URL"], timeout=60), file)' "$1"
	elif command -v curl >/dev/null; then
		curl --fail --silent --show-error --output "$1" "$THRESH_BUNDLE_URL"
	else
		wget -q -O "$1" "$THRESH_BUNDLE_URL"
	fi
}

if [ ! -e "$folder/unpacked" ]; then
	# A bundle on a volume is put there by way of the coordinator's pod, so it may have yet to come.
	tries=300
	[ -z "${THRESH_BUNDLE_URL:-}" ] || tries=20
	until fetch "$folder/bundle" 2>"$folder/error"; do
		tries=$((tries - 1))
		if [ "$tries" = 0 ]; then
			printf 'cannot fetch the shipped program from %s: %s\n' "$path" "$(tail -n 1 "$folder/error")" >&2
			exit 1
		fi
		sleep 1
	done
	if [ "$(sha256sum <"$folder/bundle")" != "$digest  -" ]; then
		printf '%s is not the program that was shipped: its digest differs\n' "$path" >&2
		exit 1
	fi
	tar -xzf "$folder/bundle" -C "$folder"
	mv "$folder/bundle" "$folder/unpacked"
	: >"$folder/unpacked"
fi
unset THRESH_BUNDLE_URL
exec "$folder/bin/$program" "$@"
