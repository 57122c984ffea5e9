server.address: 127.0.0.1
management.endpoints.web.exposure.include: health,partitions
management.endpoint.partitions.access: unrestricted

---
spring.config.activate.on-profile: "!sharded"
spring.mongodb.uri: ${MONGODB:mongodb://127.0.0.1}/shop

---
spring.config.activate.on-profile: sharded
ringroute.shards:
  s0.mongodb.uri: ${MONGODB:mongodb://127.0.0.1}/shop     # the existing database
  s1.mongodb.uri: ${MONGODB:mongodb://127.0.0.1}/shop1
  s2.mongodb.uri: ${MONGODB:mongodb://127.0.0.1}/shop2
