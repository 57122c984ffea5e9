# What the checks of the examples share. They set SERVER_PORT, store, and login if the application asks for one.

java=${JAVA_HOME:+$JAVA_HOME/bin/}java
# These make a short-lived JVM start sooner.
jvm_options=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms512m -XX:MetaspaceSize=256m -XX:ReservedCodeCacheSize=256m
  -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote)

free_port() { python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1])'; }
get() { curl --silent --show-error --fail-with-body ${login:+--user "$login"} "http://127.0.0.1:$SERVER_PORT$1" "${@:2}"; }
field() { python3 -c 'import json, sys; it = json.load(sys.stdin); print(eval(sys.argv[1]))' "$1"; }
state() { get /actuator/partitions | field 'it["rebalance"]["state"]'; }
is_balanced() { [[ $(state) == balanced ]]; }

expect() {
  if [[ $2 != "$3" ]]; then
    echo "$store: $1 is $2, not $3" >&2
    exit 1
  fi
}

# Takes a process id and a command. Gives up after two minutes, or as soon as that process has ended.
eventually() {
  local deadline=$((SECONDS + 120))
  while ((SECONDS < deadline)) && kill -0 "$1" 2> /dev/null && ! "${@:2}" > /dev/null 2>&1; do sleep 0.3; done
  "${@:2}" > /dev/null
}
