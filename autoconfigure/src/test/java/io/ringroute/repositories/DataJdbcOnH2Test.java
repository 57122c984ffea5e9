package io.ringroute.repositories;

class DataJdbcOnH2Test extends RepositoryContract {
    DataJdbcOnH2Test() {
        super(Shop.Module.JDBC, Shop.Server.H2);
    }
}
