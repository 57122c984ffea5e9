ringroute:
  tenant:
    header: X-Tenant-Id
    exempt-paths: [/reports/**, /demo/**]
  jdbc:
    confine: true
  splits:
    - { key: example.org, shards: 3 }

management.endpoints.web.exposure.include: partitions,health,metrics
management.endpoint.health.show-components: always

server.address: 127.0.0.1

spring:
  application.name: store
  profiles.default: embedded
  profiles.group.grow: embedded
  jpa.hibernate.ddl-auto: update
  data.mongodb.auto-index-creation: true
  data.mongodb.representation.big-decimal: decimal128
  mvc.problemdetails.enabled: true

logging:
  pattern.correlation: "[%X{tenant:-} %X{shard:-}] "
  level: { root: warn, io.ringroute: info, de.bwaldvogel: error }

---
# The default: everything in memory, with nothing to install.
spring.config.activate.on-profile: embedded
ringroute.shards:
  s0:
    mongodb.uri: ${demo.mongodb}/s0
    jdbc.url: jdbc:h2:mem:s0;DB_CLOSE_DELAY=-1
  s1:
    mongodb.uri: ${demo.mongodb}/s1
    jdbc.url: jdbc:h2:mem:s1;DB_CLOSE_DELAY=-1
  s2:
    mongodb.uri: ${demo.mongodb}/s2
    jdbc.url: jdbc:h2:mem:s2;DB_CLOSE_DELAY=-1

---
# A fourth embedded shard joins the three that hold the data. Embedded stores cannot fence other instances.
spring.config.activate.on-profile: grow
ringroute:
  shards.s3:
    mongodb.uri: ${demo.mongodb}/s3
    jdbc.url: jdbc:h2:mem:s3;DB_CLOSE_DELAY=-1
  rebalance: { single-instance: true, unit-records: 50 }
management.endpoint.partitions.access: unrestricted

---
# The real MongoDB and PostgreSQL servers of compose.yaml.
spring.config.activate.on-profile: servers
ringroute.shards:
  s0:
    mongodb.uri: mongodb://127.0.0.1:27020/store?directConnection=true
    jdbc: { url: "jdbc:postgresql://127.0.0.1:5440/store", username: store, password: "${DB_PASSWORD:store}" }
  s1:
    mongodb.uri: mongodb://127.0.0.1:27021/store?directConnection=true
    jdbc: { url: "jdbc:postgresql://127.0.0.1:5441/store", username: store, password: "${DB_PASSWORD:store}" }
  s2:
    mongodb.uri: mongodb://127.0.0.1:27022/store?directConnection=true
    jdbc: { url: "jdbc:postgresql://127.0.0.1:5442/store", username: store, password: "${DB_PASSWORD:store}" }
