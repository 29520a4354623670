"""A `cmd:` seat that asks the soak's server, and leaves a process and a file for us to clear."""

import json
import os
import socket
import sys

os.posix_spawn("/bin/sleep", ["sleep", "600"], {})
os.close(os.open("litter", os.O_CREAT))

prompt = sys.stdin.read() or sys.exit("Its owner was killed before it sent the prompt.")
host, port = sys.argv[1].removeprefix("http://").split(":")
messages = [{"role": "user", "content": prompt}]
body = json.dumps({"model": "command", "messages": messages}).encode()
# An HTTP library would take longer to import than the whole call does.
with socket.create_connection((host, int(port))) as server:
    head = f"POST /v1/chat/completions HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n"
    server.sendall(head.encode() + body)
    response = server.makefile().read().partition("\n\n")[2]
try:
    print(json.loads(response)["choices"][0]["message"]["content"])
except (ValueError, KeyError):
    sys.exit(response)
