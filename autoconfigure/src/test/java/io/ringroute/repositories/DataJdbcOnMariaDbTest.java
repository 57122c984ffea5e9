package io.ringroute.repositories;

class DataJdbcOnMariaDbTest extends RepositoryContract {
    DataJdbcOnMariaDbTest() {
        super(Shop.Module.JDBC, Shop.Server.MARIADB);
    }
}
