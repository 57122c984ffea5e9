ringroute.shards:
  s0.jdbc.url: jdbc:h2:./data/notes     # the database so far
  s1.jdbc.url: jdbc:h2:./data/notes1
  s2.jdbc.url: jdbc:h2:./data/notes2
ringroute.rebalance.single-instance: true
management.endpoint.partitions.access: unrestricted
