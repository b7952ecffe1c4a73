# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# docker compose -f deploy/compose.yaml up -d. docs/deployment.md explains each privilege.
name: memlens
services:
  memlens:
    image: localhost/memlens:0.1.0
    build:
      context: ..
      dockerfile: deploy/Containerfile
    restart: unless-stopped
    environment:
      MEMLENS_FORMAT: json
      MEMLENS_SORT: container,comm,dso,sym
      MEMLENS_INTERVAL: 60s
      MEMLENS_FREQ: "37"
      MEMLENS_TOP: "100"
      MEMLENS_LISTEN: ":9477"
      MEMLENS_MIN_SAMPLES: "25"
    ports:
      - 127.0.0.1:9477:9477
    pid: host
    uts: host # so that dumps carry the name of the machine
    read_only: true
    cap_drop: [ALL]
    cap_add:
      - BPF
      - PERFMON
      - SYS_PTRACE
      - DAC_READ_SEARCH
      - CHECKPOINT_RESTORE
      # Where kernel.perf_event_paranoid is 3 or more, as on Debian and Ubuntu:
      # - SYS_ADMIN
    security_opt:
      - no-new-privileges:true
      # The default profile hides the mappings of processes outside containers.
      - apparmor:unconfined
    mem_limit: 256m
    logging:
      driver: local
