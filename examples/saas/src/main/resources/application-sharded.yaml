ringroute.unique: global
ringroute.shards:
  s0.jdbc.url: ${saas.server}/saas     # the existing database
  s1.jdbc.url: ${saas.server}/saas1
  s2.jdbc.url: ${saas.server}/saas2
management.endpoints.web.exposure.include: health,partitions
management.endpoint.partitions.access: unrestricted
