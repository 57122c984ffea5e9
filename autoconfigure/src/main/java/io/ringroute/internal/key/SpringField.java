package io.ringroute.internal.key;

import org.springframework.util.ClassUtils;

/**
 * The private fields of Spring that Ringroute depends on. Check them when upgrading
 * Spring. The owners are given by name because most are optional dependencies.
 */
public enum SpringField {

    // Spring Framework
    POOL_TASK_DECORATOR("scheduling.concurrent.ThreadPoolTaskExecutor", "taskDecorator"),
    SIMPLE_TASK_DECORATOR("core.task.SimpleAsyncTaskExecutor", "taskDecorator"),
    JDBC_TRANSACTION_ACTIVE("jdbc.datasource.ConnectionHolder", "transactionActive"),
    JPA_TRANSACTION_ACTIVE("orm.jpa.EntityManagerHolder", "transactionActive"),
    INITIALIZER_DATA_SOURCE("jdbc.datasource.init.DataSourceInitializer", "dataSource"),

    // Spring Boot
    SCRIPT_DATA_SOURCE("boot.jdbc.init.DataSourceScriptDatabaseInitializer", "dataSource"),
    SCRIPT_SETTINGS("boot.sql.init.AbstractScriptDatabaseInitializer", "settings"),
    INITIALIZER_FLYWAY("boot.flyway.autoconfigure.FlywayMigrationInitializer", "flyway"),

    // Spring Data
    REPOSITORY_NAMED_QUERIES("data.repository.core.support.RepositoryFactoryBeanSupport", "namedQueries"),
    REPOSITORY_ENTITY_MANAGER("data.jpa.repository.support.JpaRepositoryFactoryBean", "entityManager"),
    REPOSITORY_TEMPLATE("data.jdbc.repository.support.SimpleJdbcRepository", "entityOperations"),
    TEMPLATE_CALLBACKS("data.jdbc.core.JdbcAggregateTemplate", "entityCallbacks"),
    TEMPLATE_EVENT_DELEGATE("data.jdbc.core.JdbcAggregateTemplate", "eventDelegate"),
    DELEGATE_PUBLISHER("data.relational.core.EntityLifecycleEventDelegate", "publisher"),

    // Spring Data MongoDB
    CONVERTER_REFERENCE_RESOLVER("data.mongodb.core.convert.MappingMongoConverter", "dbRefResolver"),
    REPOSITORY_MONGO_TEMPLATE("data.mongodb.repository.support.MongoRepositoryFactoryBean", "operations"),
    REPOSITORY_REACTIVE_MONGO_TEMPLATE(
            "data.mongodb.repository.support.ReactiveMongoRepositoryFactoryBean", "operations");

    private final String owner;
    private final String field;

    SpringField(String owner, String field) {
        this.owner = "org.springframework." + owner;
        this.field = field;
    }

    /** Whether the application has the library that declares the field. */
    public boolean isOwnerPresent() {
        return ClassUtils.isPresent(owner, null);
    }

    /** Looks the field up, and throws a {@link SetupException} if the application's release of Spring lacks it. */
    public <T> PrivateField<T> as(Class<T> type) {
        return PrivateField.of(owner, field, type);
    }
}
