package io.ringroute.internal.jdbc.schema;

import java.util.function.Supplier;
import javax.sql.DataSource;
import liquibase.integration.spring.SpringLiquibase;
import org.jspecify.annotations.Nullable;

/** Liquibase. */
public final class LiquibaseTool implements SchemaTools.Tool {

    private final Supplier<@Nullable MigrationDataSource> login;

    /** @param login gives the data source for a login of Liquibase's own, if there is one */
    public LiquibaseTool(Supplier<@Nullable MigrationDataSource> login) {
        this.login = login;
    }

    @Override
    public void prepare(Object bean) {
        SpringLiquibase liquibase = (SpringLiquibase) bean;
        MigrationDataSource own = login.get();
        if (own != null && own.leadsWhere(liquibase.getDataSource())) {
            liquibase.setDataSource(own);
        }
    }

    @Override
    public String name() {
        return "Liquibase";
    }

    @Override
    public boolean recognizes(Object bean) {
        return bean instanceof SpringLiquibase;
    }

    @Override
    public @Nullable DataSource dataSourceOf(Object bean) {
        return ((SpringLiquibase) bean).getDataSource();
    }
}
