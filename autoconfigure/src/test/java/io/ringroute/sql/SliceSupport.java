package io.ringroute.sql;

import io.ringroute.sql.shop.Shop;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.TestPropertySource;

@ContextConfiguration(classes = SliceSupport.Slice.class)
@TestPropertySource(
        properties = {
            "spring.flyway.enabled=false",
            "spring.liquibase.enabled=false",
            "spring.jpa.show-sql=false",
            "ringroute.shards.s0.jdbc.url=jdbc:h2:mem:slice0",
            "ringroute.shards.s1.jdbc.url=jdbc:h2:mem:slice1",
            "ringroute.shards.s2.jdbc.url=jdbc:h2:mem:slice2"
        })
abstract class SliceSupport {

    @AutoConfigurationPackage(basePackageClasses = Shop.class)
    static class Slice {}

    @Autowired
    JdbcTemplate jdbc;

    String database() {
        return jdbc.queryForObject("select database()", String.class);
    }
}
