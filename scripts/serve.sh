# Shared by the with-* scripts, which source it.

# Neither an emulator nor the tests may find a real account.
unset AWS_PROFILE AWS_SESSION_TOKEN AWS_ENDPOINT_URL STACKRUN_ACCEPTANCE_ACCOUNT
export AWS_EC2_METADATA_DISABLED=true AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test

# serve NAME TEXT COMMAND... runs a server until the script ends, and returns once it has printed TEXT.
serve() {
	local name=$1 ready=$2 deadline=$((SECONDS + 180))
	shift 2
	log=$(mktemp)
	"$@" >"$log" 2>&1 &
	pid=$!
	trap 'kill "$pid" 2>/dev/null || true; wait "$pid" || true; rm -f "$log"' EXIT

	until grep -q "$ready" "$log"; do
		if ! kill -0 "$pid" 2>/dev/null || [ "$SECONDS" -gt "$deadline" ]; then
			echo "$name did not start:" >&2
			cat "$log" >&2
			exit 1
		fi
		sleep 0.2
	done
}
