server.address: 127.0.0.1
spring.jpa: { hibernate.ddl-auto: update, open-in-view: false }
spring.datasource: { url: "jdbc:h2:./data/notes", username: sa }
ringroute.tenant: { header: X-Tenant-Id, exempt-paths: [/admin/**] }
ringroute.jdbc.confine: true
management.endpoints.web.exposure.include: health,partitions
