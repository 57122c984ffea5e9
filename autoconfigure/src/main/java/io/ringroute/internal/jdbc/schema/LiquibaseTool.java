package io.ringroute.internal.jdbc.schema;

import java.util.function.Supplier;
import javax.sql.DataSource;
import liquibase.integration.spring.SpringLiquibase;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;

/** Liquibase, through any {@code SpringLiquibase} bean. */
public final class LiquibaseTool extends SchemaTool {

    private final Supplier<@Nullable MigrationDataSource> login;

    /** @param login gives the data source for a login of Liquibase's own, if there is one */
    public LiquibaseTool(BeanFactory beans, Supplier<@Nullable MigrationDataSource> login) {
        super(beans, "Liquibase");
        this.login = login;
    }

    @Override
    void prepare(Object bean, SqlSchema schema) {
        SpringLiquibase liquibase = (SpringLiquibase) bean;
        MigrationDataSource own = login.get();
        if (own != null && schema.router().manages(liquibase.getDataSource())) {
            liquibase.setDataSource(own);
        }
    }

    @Override
    boolean recognizes(Object bean) {
        return bean instanceof SpringLiquibase;
    }

    @Override
    @Nullable
    DataSource dataSourceOf(Object bean) {
        return ((SpringLiquibase) bean).getDataSource();
    }
}
