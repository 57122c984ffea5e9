server.address: 127.0.0.1
spring:
  datasource.username: saas
  flyway.locations: classpath:db/migration/common, classpath:db/migration/{vendor}
  jpa: { hibernate.ddl-auto: validate, open-in-view: false }
  mvc.problemdetails.enabled: true
saas:
  server: jdbc:postgresql://127.0.0.1     # or jdbc:mariadb://127.0.0.1
  operator-password: ${OPERATOR_PASSWORD}
  password-cost: 10
  relay-interval: 1s

---
spring.config.activate.on-profile: "!sharded"
spring.datasource.url: ${saas.server}/saas
