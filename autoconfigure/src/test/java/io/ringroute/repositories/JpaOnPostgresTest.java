package io.ringroute.repositories;

class JpaOnPostgresTest extends JpaContract {
    JpaOnPostgresTest() {
        super(Shop.Server.POSTGRES);
    }
}
