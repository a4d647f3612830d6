# Two hosts, three NATS servers and a TLS proxy. Set DOMAIN in .env, and then: docker compose up --build -d
# See node_modules/seamline/docs/deployment.md.

x-service: &service
  restart: unless-stopped
  user: "1000:1000"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }
  depends_on:
    volumes: { condition: service_completed_successfully }

x-host: &host
  <<: *service
  build: .
  init: true
  # A host takes up to 25 s to hand over its containers and players.
  stop_grace_period: 30s
  tmpfs: [/tmp]
  volumes: ["backups:/backups"]
  networks: [front, back]
  depends_on: [nats-1, nats-2, nats-3]
  environment:
    SEAMLINE_NATS: nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
    SEAMLINE_MESH: game
    SEAMLINE_NATS_USER: host
    SEAMLINE_NATS_PASSWORD: ${NATS_HOST_PASSWORD:?Set it in .env}

x-nats: &nats
  <<: *service
  image: nats:2.10.27-alpine
  command: [nats-server, -c, /etc/nats/nats.conf]
  networks: [back]

x-nats-environment: &nats-environment
  HOST_PASSWORD: ${NATS_HOST_PASSWORD:?Set it in .env}
  ROUTE_PASSWORD: ${NATS_ROUTE_PASSWORD:?Set it in .env}
  ROUTES: >-
    ["nats://route:${NATS_ROUTE_PASSWORD}@nats-1:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@nats-2:6222",
    "nats://route:${NATS_ROUTE_PASSWORD}@nats-3:6222"]

services:
  # The only service with published ports.
  proxy:
    <<: *service
    image: caddy:2-alpine
    command: [caddy, run, --config, /etc/caddy/Caddyfile, --adapter, caddyfile]
    cap_add: [NET_BIND_SERVICE]
    ports: ["80:80", "443:443"]
    volumes: ["./deploy/Caddyfile:/etc/caddy/Caddyfile:ro", "proxy:/state"]
    networks: [front]
    environment:
      DOMAIN: ${DOMAIN:?Set it in .env}
      HOSTS: host-1:3000 host-2:3000
      XDG_DATA_HOME: /state
      XDG_CONFIG_HOME: /state

  host-1: *host
  host-2: *host

  nats-1:
    <<: *nats
    volumes: ["./deploy/nats.conf:/etc/nats/nats.conf:ro", "nats-1:/data"]
    environment: { <<: *nats-environment, NAME: nats-1 }
  nats-2:
    <<: *nats
    volumes: ["./deploy/nats.conf:/etc/nats/nats.conf:ro", "nats-2:/data"]
    environment: { <<: *nats-environment, NAME: nats-2 }
  nats-3:
    <<: *nats
    volumes: ["./deploy/nats.conf:/etc/nats/nats.conf:ro", "nats-3:/data"]
    environment: { <<: *nats-environment, NAME: nats-3 }

  # New volumes belong to root. This gives them to the services' user, and exits.
  volumes:
    image: nats:2.10.27-alpine
    command: [chown, "1000:1000", /v/nats-1, /v/nats-2, /v/nats-3, /v/proxy, /v/backups]
    volumes: ["nats-1:/v/nats-1", "nats-2:/v/nats-2", "nats-3:/v/nats-3", "proxy:/v/proxy", "backups:/v/backups"]
    network_mode: none

networks:
  front:
  back: { internal: true }

volumes:
  nats-1:
  nats-2:
  nats-3:
  proxy:
  backups:
