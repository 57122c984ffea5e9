# Real servers for the sample application's "servers" profile: MongoDB and PostgreSQL for each of three shards.
name: ringroute-sample

x-mongodb: &mongodb
  image: mongo:7.0
  command: [--replSet, rs, --bind_ip_all]
  healthcheck:
    # Makes the server a replica set of one, which transactions need.
    test:
      - CMD
      - mongosh
      - --quiet
      - --eval
      - >-
        if (!db.hello().setName) rs.initiate({_id: 'rs', members: [{_id: 0, host: '127.0.0.1:27017'}]});
        quit(db.hello().isWritablePrimary ? 0 : 1)
    interval: 5s
    retries: 20

x-postgres: &postgres
  image: postgres:17
  environment:
    POSTGRES_USER: store
    POSTGRES_PASSWORD: ${DB_PASSWORD:-store}
  healthcheck:
    test: [CMD, pg_isready, -h, 127.0.0.1, -U, store]
    interval: 5s
    retries: 20

services:
  mongodb-s0: { <<: *mongodb, ports: ["127.0.0.1:27020:27017"] }
  mongodb-s1: { <<: *mongodb, ports: ["127.0.0.1:27021:27017"] }
  mongodb-s2: { <<: *mongodb, ports: ["127.0.0.1:27022:27017"] }
  postgres-s0: { <<: *postgres, ports: ["127.0.0.1:5440:5432"] }
  postgres-s1: { <<: *postgres, ports: ["127.0.0.1:5441:5432"] }
  postgres-s2: { <<: *postgres, ports: ["127.0.0.1:5442:5432"] }
