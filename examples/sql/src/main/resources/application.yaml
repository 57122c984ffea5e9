server.address: 127.0.0.1
management.endpoints.web.exposure.include: health,partitions
management.endpoint.partitions.access: unrestricted

spring.jpa.hibernate.ddl-auto: update
spring.datasource.username: sa
ringroute.jdbc.confine: true

---
spring.config.activate.on-profile: "!sharded"
spring.datasource.url: jdbc:h2:./data/shop

---
spring.config.activate.on-profile: sharded
ringroute.shards:
  s0.jdbc.url: jdbc:h2:./data/shop     # the existing database
  s1.jdbc.url: jdbc:h2:./data/shop1
  s2.jdbc.url: jdbc:h2:./data/shop2
