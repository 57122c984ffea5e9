package io.ringroute.repositories;

class JpaOnMariaDbTest extends JpaContract {
    JpaOnMariaDbTest() {
        super(Shop.Server.MARIADB);
    }
}
