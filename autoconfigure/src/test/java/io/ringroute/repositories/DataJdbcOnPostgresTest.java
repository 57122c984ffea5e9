package io.ringroute.repositories;

class DataJdbcOnPostgresTest extends RepositoryContract {
    DataJdbcOnPostgresTest() {
        super(Shop.Module.JDBC, Shop.Server.POSTGRES);
    }
}
