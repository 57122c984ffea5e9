server.address: 127.0.0.1
management.endpoints.web.exposure.include: health,partitions
management.endpoint.partitions.access: unrestricted

spring.sql.init.mode: always
spring.datasource.username: sa

ringroute:
  tenant: { header: X-Tenant-Id, exempt-paths: [/admin/**] }
  jdbc:
    confine: true
    tables: [{ name: invoice, key: tenant }]

---
spring.config.activate.on-profile: "!sharded"
spring.datasource.url: jdbc:h2:./data/billing

---
spring.config.activate.on-profile: sharded
ringroute.rebalance.single-instance: true
ringroute.shards:
  s0.jdbc.url: jdbc:h2:./data/billing     # the existing database
  s1.jdbc.url: jdbc:h2:./data/billing1
  s2.jdbc.url: jdbc:h2:./data/billing2
